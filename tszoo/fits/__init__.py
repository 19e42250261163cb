"""What `tz.fit` returns."""
