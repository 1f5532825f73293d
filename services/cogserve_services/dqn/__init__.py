"""Deep Q-networks, a cohort of them trained as one."""
