"""The reinforcement-learning models that the Iowa literature compares. Ranges follow that literature."""
