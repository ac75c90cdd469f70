"""Human evaluation: campaigns in which people rate, rank or annotate translations."""
