"""What agents are taught before they play: demonstrations, truth tables and tasks' models."""
