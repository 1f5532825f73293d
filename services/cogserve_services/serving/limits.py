"""How much one server takes on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    cohorts: int = 10_000
    """Open at once, live agents included."""
    members: int = 100_000
    """In one cohort."""
    memory_mb: int = 4096
    """For the state of all cohorts together."""
    idle_seconds: float = 3600
    """A cohort that nobody has called for this long is reaped. A named live agent is never lost to that."""
