"""A task and an agent that plug in to cogserve."""
