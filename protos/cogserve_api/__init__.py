"""The wire protocol: generated messages, and the few helpers that both ends of a call share."""
