"""Simple models to compare the others with."""
