"""Find the one ball that is heavier or lighter than the rest (Dandurand, Shultz and Rivest 2007)."""
