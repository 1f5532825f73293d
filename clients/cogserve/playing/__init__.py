"""A cohort at play: its job, its open task and agents, and the episode loop."""
