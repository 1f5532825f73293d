"""Compiled arithmetic that services share."""
