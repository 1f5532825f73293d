"""The page on which people play, and on which episodes are watched."""
