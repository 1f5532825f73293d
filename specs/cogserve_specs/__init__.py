"""Pydantic models of tasks, agents and experiments. They import nothing heavy, so checks are quick."""
