"""Running an experiment: from its spec, through cohorts and the episode loop, to a results folder."""
