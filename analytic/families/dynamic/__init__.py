"""The posterior and the estimates of a dynamic linear model's static parameters."""
