"""One parameter's exact posterior, with the methods of a frozen SciPy distribution."""
