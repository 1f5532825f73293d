"""Fitting models to recorded choices, comparing them, and checking that they can be recovered."""
