"""Maximum likelihood, least squares, order selection and sample statistics."""
