"""Exponential smoothing, as a process that one shock a step drives."""
