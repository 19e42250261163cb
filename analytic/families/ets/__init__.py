"""Exponential smoothing: given its constants, a regression on the first states."""
