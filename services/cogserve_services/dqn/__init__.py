"""Deep Q-networks, a cohort of them trained as one. The only package that imports torch."""
