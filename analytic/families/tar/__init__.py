"""Threshold autoregression: each regime is an AR, and a lagged variable picks the regime."""
