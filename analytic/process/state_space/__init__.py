"""Dynamic linear models: their parts, one filter, and the smoother that follows it."""
