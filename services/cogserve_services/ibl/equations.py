"""The IBL equations. For each instance i that matches an option:

activation   A_i = ln sum_j (now - t_ij)^-d  +  mu sum_k w_k (S_k - 1)  +  sigma ln(u / (1 - u))
retrieval    P_i = exp(A_i / tau) / sum exp(A / tau)
blending     V   = sum P_i x_i
"""

import math
from collections.abc import Mapping
from typing import NamedTuple, get_args

import numpy as np

from cogserve_api.arrays import Floats, Ints, Keys
from cogserve_services.compiled import lean_kernel, unsigned, unsigned_range
from cogserve_services.elementary import exp, log
from cogserve_services.ibl.memory import Memory
from cogserve_services.streams import uniform
from cogserve_specs.agents.ibl import IblSpec, SimilarityKind

SIMILARITY_KINDS = get_args(SimilarityKind)
LINEAR, QUADRATIC, RATIO, RATIO_SQUARED, EQUALITY = range(len(SIMILARITY_KINDS))

_COLDEST = 1e-290
"""Stands in for a temperature of 0, at which only the most active instance is retrieved."""


class Parameters(NamedTuple):
    """A value for each member."""

    decay: Floats
    noise: Floats
    temperature: Floats
    default_utility: Floats
    mismatch_penalty: Floats
    decay_row: Ints  # the member's row of `powers`
    powers: Floats  # age ** -decay for the ages that are common, since `pow` would be most of the work
    approximate: bool


def read_parameters(spec: IblSpec, given: Mapping[str, Floats], usual_default: float) -> Parameters:
    temperature = np.where(
        np.isnan(given["temperature"]), given["noise"] * math.sqrt(2), given["temperature"]
    )
    decays, decay_row = np.unique(given["decay"], return_inverse=True)
    return Parameters(
        decay=given["decay"],
        noise=given["noise"],
        temperature=np.maximum(temperature, _COLDEST),
        default_utility=np.nan_to_num(given["default_utility"], nan=usual_default),
        mismatch_penalty=given["mismatch_penalty"],
        decay_row=decay_row,
        powers=np.zeros((len(decays), 0)),
        approximate=spec.base_level == "approximate",
    )


class Similarities(NamedTuple):
    """A value for each feature that matches partially."""

    kind: Ints
    weight: Floats
    low: Floats
    high: Floats


class Retrievals(NamedTuple):
    """A workspace with a place for each matching instance of a batch of options.

    Gathering many options' instances first lets the logarithms and exponentials run as vector instructions.
    """

    trace: Floats  # the sum under the base level's logarithm
    mismatch: Floats
    noise: Floats  # sigma
    draw: Floats  # u
    outcome: Floats
    activation: Floats
    weight: Floats  # the retrieval probability, times a constant of its option


@lean_kernel
def trace(memory: Memory, parameters: Parameters, member: int, instance: int, now: int) -> float:
    first, end = memory.start[member, instance], memory.start[member, instance + unsigned(1)]
    decay, row = parameters.decay[member], unsigned(parameters.decay_row[member])
    oldest = now - memory.time[member, first]
    tabulated = oldest < parameters.powers.shape[1]
    if parameters.approximate:
        power = parameters.powers[row, oldest] if tabulated else math.pow(oldest, -decay)
        return float((end - first) / (1 - decay) * power)
    total = 0.0
    if tabulated:
        for occurrence in unsigned_range(first, end):
            total += parameters.powers[row, unsigned(now - memory.time[member, occurrence])]
    else:
        for occurrence in range(first, end):
            total += math.pow(now - memory.time[member, occurrence], -decay)
    return total


@lean_kernel
def tabulate_powers(decays: Floats, powers: Floats) -> None:
    """With the very `pow` of `trace`, so that the table's length never shows in a result."""
    for row, decay in enumerate(decays):
        for age in range(1, powers.shape[1]):
            powers[row, age] = math.pow(age, -decay)


@lean_kernel
def similarity(kind: int, a: float, b: float, low: float, high: float) -> float:
    if kind in (LINEAR, QUADRATIC):
        alike = 1 - abs(min(max(a, low), high) - min(max(b, low), high)) / (high - low)
    elif a == b:
        return 1.0
    elif kind == EQUALITY or (a < 0) != (b < 0):
        return 0.0
    else:
        alike = min(abs(a), abs(b)) / max(abs(a), abs(b))
    return alike * alike if kind in (QUADRATIC, RATIO_SQUARED) else alike


@lean_kernel
def retrieve(
    memory: Memory,
    parameters: Parameters,
    similarities: Similarities,
    member: int,
    matches: tuple[int, int],
    features: Floats,
    now: int,
    noise: float,
    streams: Keys,
    stream: int,
    into: Retrievals,
    place: int,
) -> int:
    """Gather the instances that match one option, from `place` on. Returns the next free place."""
    kind, weight, low, high = similarities
    for instance in unsigned_range(matches[0], matches[1]):
        mismatch = 0.0
        for k in range(len(features)):
            alike = similarity(kind[k], features[k], memory.features[member, instance, k], low[k], high[k])
            mismatch += parameters.mismatch_penalty[member] * weight[k] * (alike - 1)
        i = unsigned(place)
        into.trace[i] = trace(memory, parameters, member, instance, now)
        into.mismatch[i], into.outcome[i] = mismatch, memory.outcome[member, instance]
        into.noise[i], into.draw[i] = noise, uniform(streams, stream)
        place += 1
    return place


@lean_kernel
def blend(retrieved: Retrievals, edges: Ints, temperature: Floats, values: Floats) -> None:
    """The value of each option of a batch. Option j's instances are at `edges[j]` up to `edges[j + 1]`."""
    trace, mismatch, noise, u, outcome, activation, weight = retrieved
    for i in range(edges[-1]):
        activation[i] = log(trace[i]) + mismatch[i] + noise[i] * log(u[i] / (1 - u[i]))

    # Weights are relative to the option's most active instance, so that they cannot all underflow.
    for option in range(len(edges) - 1):
        instances = unsigned_range(edges[option], edges[option + 1])
        highest, coldness = -math.inf, 1 / temperature[option]
        for i in instances:
            highest = max(highest, activation[i])
        for i in instances:
            weight[i] = (activation[i] - highest) * coldness
    for i in range(edges[-1]):
        weight[i] = exp(weight[i])

    # Outcomes are relative to the first, so that equal ones blend to exactly their value and ties stay ties.
    for option in range(len(edges) - 1):
        reference, total, blended = outcome[edges[option]], 0.0, 0.0
        for i in unsigned_range(edges[option], edges[option + 1]):
            total += weight[i]
            blended += weight[i] * (outcome[i] - reference)
        values[option] = reference + blended / total
