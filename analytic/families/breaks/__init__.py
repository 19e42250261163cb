"""Structural breaks: a regression that changes at unknown times."""
