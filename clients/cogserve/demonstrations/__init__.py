"""Recorded play, from trial tables to the lessons that prime agents."""
