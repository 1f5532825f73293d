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
from cogserve_services.compiled import lean_kernel
from cogserve_services.ibl.memory import Memory
from cogserve_services.streams import uniform
from cogserve_specs.agents.ibl import IblSpec, SimilarityKind

SIMILARITY_KINDS = get_args(SimilarityKind)
LINEAR, QUADRATIC, RATIO, RATIO_SQUARED, EQUALITY = range(len(SIMILARITY_KINDS))

BASE, MISMATCH, ACTIVATION, WEIGHT = range(4)
"""The rows of the workspace in which `blend` leaves its working, a column for each instance."""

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


@lean_kernel
def base_level(memory: Memory, parameters: Parameters, member: int, instance: int, now: int) -> float:
    times = memory.time[member, memory.start[member, instance] : memory.start[member, instance + 1]]
    decay, powers = float(parameters.decay[member]), parameters.powers[parameters.decay_row[member]]
    oldest = now - times[0]
    if parameters.approximate:
        return math.log(len(times) / (1 - decay)) - decay * math.log(oldest)
    if len(times) == 1:
        return -decay * math.log(oldest)
    trace = 0.0
    if oldest < len(powers):
        for time in times:
            trace += powers[np.uint64(now - time)]
    else:
        for time in times:
            trace += math.pow(now - time, -decay)
    return math.log(trace)


@lean_kernel
def tabulate_powers(decays: Floats, powers: Floats) -> None:
    """With the very `pow` of `base_level`, so that the table's length never shows in a result."""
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
def blend(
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
    workspace: Floats,
) -> float:
    """The blended value of an option that has these features and this range of matching instances."""
    first, last = matches
    kind, weight, low, high = similarities
    highest = -math.inf
    for instance in range(first, last):
        base = base_level(memory, parameters, member, instance, now)
        mismatch = 0.0
        for k in range(len(features)):
            alike = similarity(kind[k], features[k], memory.features[member, instance, k], low[k], high[k])
            mismatch += parameters.mismatch_penalty[member] * weight[k] * (alike - 1)
        activation = base + mismatch
        if noise > 0:
            u = uniform(streams, stream)
            activation += noise * math.log(u / (1 - u))
        workspace[BASE, instance], workspace[MISMATCH, instance] = base, mismatch
        workspace[ACTIVATION, instance] = activation
        highest = max(highest, activation)

    # Weights are relative to the most active instance, so that they cannot all underflow. Outcomes are
    # relative to the first, so that equal outcomes blend to exactly their value and ties stay ties.
    total = blended = 0.0
    reference = memory.outcome[member, first]
    for instance in range(first, last):
        retrieval = math.exp((workspace[ACTIVATION, instance] - highest) / parameters.temperature[member])
        workspace[WEIGHT, instance] = retrieval
        total += retrieval
        blended += retrieval * (memory.outcome[member, instance] - reference)
    return float(reference + blended / total)
