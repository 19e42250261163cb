"""How series evolve: filters, recursions and the theory of ARMA processes."""
