"""The softmax choice rule, in log space. A closed option has a preference of minus infinity."""

import math

from cogserve_api.arrays import Floats, Keys
from cogserve_services.numerics.compiled import lean_kernel
from cogserve_services.streams import uniform


@lean_kernel
def log_probability(preferences: Floats, choice: int) -> float:
    top, total = _normaliser(preferences)
    return float(preferences[choice] - top - math.log(total))


@lean_kernel
def sample(preferences: Floats, streams: Keys, member: int) -> int:
    top, total = _normaliser(preferences)
    left = uniform(streams, member) * total
    for choice in range(len(preferences) - 1):
        left -= math.exp(preferences[choice] - top)
        if left < 0:
            return choice
    return len(preferences) - 1


@lean_kernel
def _normaliser(preferences: Floats) -> tuple[float, float]:
    top, total = preferences[0], 0.0
    for option in range(1, len(preferences)):
        top = max(top, preferences[option])
    for option in range(len(preferences)):
        total += math.exp(preferences[option] - top)
    return top, total
