"""What users hand over: series, calendars, regressors and arguments."""
