"""The tasks and learners, and the code that serves them."""
