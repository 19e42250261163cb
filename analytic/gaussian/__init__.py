"""One Gaussian regression: its QR factor, its priors and its posterior."""
