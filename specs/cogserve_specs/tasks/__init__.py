"""A spec class for each kind of task."""
