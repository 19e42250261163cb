"""Exact posteriors, as mixtures of regressions over states."""
