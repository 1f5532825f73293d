"""What all services share: the server, the registry of cohorts, limits, authentication and Redis."""
