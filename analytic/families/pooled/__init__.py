"""Autoregressions of many series, whose coefficients come from one distribution."""
