"""Tuned forms of `ibl/equations.py`, and the arrays that they work on. Tests hold them to the plain form."""
