"""SARSA with a cascade-correlation network (Dandurand, Shultz and Rivest 2007)."""
