"""Fast forms: each family's posterior, from sufficient statistics and in whitened coordinates."""
