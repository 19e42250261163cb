"""`make calibrate`: simulation-based calibration of every family and method."""
