"""A choice taken apart: the plain equations, on the instances and the noise that it had."""

import math
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats, Ints
from cogserve_api.errors import FailedPrecondition
from cogserve_services.ibl import equations
from cogserve_services.ibl.memory import Memory
from cogserve_services.interfaces import Situation
from cogserve_services.streams import uniforms


class Blend(NamedTuple):
    """An option's value, then a row for each instance that matched it."""

    value: float
    features: Floats
    outcome: Floats
    occurrences: Ints
    base: Floats
    mismatch: Floats
    activation: Floats
    probability: Floats


def explain(memory: Memory, member: int, situation: Situation) -> list[Blend]:
    """How each option of the member's latest choice got its value."""
    stream, now = memory.clocks.stream_at_choice[[member]], memory.clocks.now[member]
    if not stream[0]:
        raise FailedPrecondition("the member's memory or clock has changed since its latest choice")
    decay, noise, temperature, default, penalty = (values[member] for values in memory.parameters[:5])
    recalled, approximate, working = memory.recall(member, situation), memory.parameters.approximate, []
    for found in recalled:
        base = equations.base_level(now - found.times, found.occurrences, decay, approximate)
        mismatch = equations.mismatch(found.similarities, found.weights, penalty)
        draws = uniforms(stream, np.zeros(1, np.int64), len(base))[0]
        working.append((base, mismatch, equations.activation(base, mismatch, noise, draws)))

    retrieval, pooled, blends = memory.retrieval(member), np.concatenate([own for *_, own in working]), []
    for found, (base, mismatch, own) in zip(recalled, working, strict=True):
        probability = equations.retrieval(own, own if retrieval == "per_action" else pooled, temperature)
        outcomes = np.ones_like(own) if retrieval == "frequency" else found.outcome
        if retrieval != "per_action":
            value = equations.blended_value(probability, outcomes)
        elif len(own):  # relative to one outcome, so that equal ones blend to exactly their value
            value = outcomes[0] + equations.blended_value(probability, outcomes - outcomes[0])
        else:
            value = math.inf if math.isnan(default) else default
        blends.append(Blend(value, *found[:3], base, mismatch, own, probability))
    return blends
