"""Beyond the book: priors given by variable, and Student t noise."""
