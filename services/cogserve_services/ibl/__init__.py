"""Instance-based learning. Start at `equations.py`, and then `agent.py`."""
