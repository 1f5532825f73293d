"""Activation, retrieval and blending, for many options at once."""

import math
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats, Ints, Keys
from cogserve_services.ibl.fast.storage import Storage, warm
from cogserve_services.ibl.parameters import Parameters
from cogserve_services.ibl.similarities import EQUALITY, LINEAR, QUADRATIC, RATIO_SQUARED, TABLE, Similarities
from cogserve_services.ibl.tables import look_up, place_of
from cogserve_services.numerics.compiled import ONE, kernel, lean_kernel, unsigned, unsigned_range
from cogserve_services.numerics.elementary import exp, larger, log
from cogserve_services.streams import after, latest_draw


class Probes(NamedTuple):
    """Options that wait to be valued, with a place for each.

    Gathering many first lets the draws, logarithms and exponentials run as vector instructions.
    """

    member: Keys
    features: Floats
    first: Keys  # the first of the member's instances that match
    edges: Keys  # probe j's instances are at edges[j] up to edges[j + 1] of the retrievals
    now: Ints
    noise: Floats
    stream: Keys  # the member's random stream, before the draws for these instances
    value: Floats


class Retrievals(NamedTuple):
    """A place for each instance that the probes match."""

    trace: Floats  # the sum under the base level's logarithm
    mismatch: Floats
    noise: Floats  # sigma
    stream: Keys  # whose latest draw is u
    outcome: Floats
    activation: Floats
    weight: Floats  # the retrieval probability, times a constant of its option


@kernel
def workspace(options: int, instances: int, features: int) -> tuple[Probes, Retrievals]:
    whole, real = np.zeros((4, options + 1), np.uint64), np.empty((2, options))
    now, described = np.empty(options, np.int64), np.empty((options + 1, features))
    each, streams = np.empty((6, instances)), np.empty(instances, np.uint64)
    if not features:
        each[5] = 0  # the mismatch, which nothing then writes
    return (
        Probes(whole[0], described, whole[1], whole[2], now, real[0], whole[3], real[1]),
        Retrievals(each[0], each[5], each[1], streams, each[2], each[3], each[4]),
    )


@lean_kernel
def ask(
    probes: Probes, j: int, member: int, matches: tuple[int, int], now: int, noise: float, stream: np.uint64
) -> np.uint64:
    """Fill in probe j, all but its features. Returns the stream as it is after the probe's draws."""
    (first, end), j = matches, unsigned(j)
    probes.member[j], probes.first[j], probes.now[j] = member, first, now
    probes.noise[j], probes.stream[j] = noise, stream
    probes.edges[j + ONE] = probes.edges[j] + unsigned(end - first)
    return after(stream, end - first)


@lean_kernel
def blend(
    memory: Storage,
    parameters: Parameters,
    similarities: Similarities,
    probes: Probes,
    count: int,
    retrieved: Retrievals,
) -> None:
    """Give each of the first `count` probes its value."""
    _recall(memory, parameters, probes, count, retrieved)
    trace, mismatch, noise, stream, outcome, active, weight = retrieved
    edges = probes.edges
    for j in unsigned_range(0, count if len(similarities.kind) else unsigned(0)):
        probe, own = (probes.member[j], probes.first[j], probes.features[j]), slice(edges[j], edges[j + ONE])
        compare(memory, parameters, similarities, *probe, mismatch[own], active)
    for i in unsigned_range(0, edges[count]):
        active[i] = activation(trace[i], mismatch[i], noise[i], stream[i])

    # Weights are relative to the option's most active instance, so that they cannot all underflow.
    for j in unsigned_range(0, count):
        instances = unsigned_range(edges[j], edges[j + ONE])
        highest, coldness = -math.inf, 1 / parameters.temperature[probes.member[j]]
        for i in instances:
            highest = larger(highest, active[i])
        for i in instances:
            weight[i] = (active[i] - highest) * coldness
    for i in unsigned_range(0, edges[count]):
        weight[i] = exp(weight[i])

    # Outcomes are relative to the first, so that equal ones blend to exactly their value and ties stay ties.
    for j in unsigned_range(0, count):
        reference, total, blended = outcome[edges[j]], 0.0, 0.0
        for i in unsigned_range(edges[j], edges[j + ONE]):
            total += weight[i]
            blended += weight[i] * (outcome[i] - reference)
        probes.value[j] = reference + blended / total


@lean_kernel
def activation(trace: float, mismatch: float, noise: float, stream: np.uint64) -> float:
    u = latest_draw(stream)
    return log(trace) + mismatch + noise * log(u / (1 - u))


@lean_kernel
def _recall(memory: Storage, parameters: Parameters, probes: Probes, count: int, into: Retrievals) -> None:
    for j in unsigned_range(0, count):
        member, first, noise, stream = probes.member[j], probes.first[j], probes.noise[j], probes.stream[j]
        if member != probes.member[j + ONE]:
            warm(memory, member)
        place, matched = probes.edges[j], probes.edges[j + ONE] - probes.edges[j]
        for k in unsigned_range(0, matched):
            stream, i = after(stream, 1), place + k
            into.outcome[i], into.noise[i], into.stream[i] = memory.outcome[member, first + k], noise, stream
        trace(memory, parameters, member, first, matched, probes.now[j], into.trace, place)


@lean_kernel
def compare(
    memory: Storage,
    parameters: Parameters,
    similarities: Similarities,
    member: int,
    first: int,
    features: Floats,
    mismatch: Floats,
    scratch: Floats,
) -> None:
    """Fill in the mismatch of these features with the instances from the `first` on."""
    mismatch[:] = 0
    for k in range(len(similarities.kind)):
        column = unsigned(similarities.column[k])
        for i in unsigned_range(0, len(mismatch)):  # side by side, they are compared by vector instructions
            scratch[i] = memory.features[member, first + i, column]
        cost = parameters.mismatch_penalty[member] * parameters.weights[member, k]
        add_unlikeness(similarities, k, features[column], scratch, cost, mismatch)


@lean_kernel
def add_unlikeness(
    similarities: Similarities, k: int, value: float, others: Floats, cost: float, into: Floats
) -> None:
    """Add cost (S - 1) for each of the other values, by similarity k."""
    kind, low, high = similarities.kind[k], similarities.low[k], similarities.high[k]
    if kind < TABLE:
        for i in unsigned_range(0, len(into)):
            into[i] += cost * (similarity(kind, value, others[i], low, high) - 1)
        return
    tables, place = similarities.tables, place_of(similarities.tables, k, value)
    for i in unsigned_range(0, len(into)):
        if others[i] != value:
            into[i] += cost * (look_up(tables, k, place, place_of(tables, k, others[i])) - 1)


@lean_kernel
def trace(
    memory: Storage,
    parameters: Parameters,
    member: int,
    first: int,
    count: int,
    now: int,
    into: Floats,
    place: int,
) -> None:
    """sum_j (now - t_j)^-d for `count` instances from the `first`, written from `place` on."""
    times, start = memory.time[member], memory.start[member]
    decay, powers = parameters.decay[member], parameters.powers[unsigned(parameters.decay_row[member])]
    tabulated = now <= len(powers)
    if tabulated and not parameters.approximate:
        by_time = powers[unsigned(len(powers) - now) :]
        if start[first + count] - start[first] == count:  # none has come twice, as where outcomes vary
            once = times[unsigned(start[first]) :]
            for k in unsigned_range(0, count):
                into[place + k] = by_time[unsigned(once[k])]
            return
        for k in unsigned_range(0, count):
            occurrence, last, total = unsigned(start[first + k]), unsigned(start[first + k + ONE]) - ONE, 0.0
            while occurrence < last:  # two at a time is a tenth faster than the compiler's own unrolling
                total += by_time[unsigned(times[occurrence])]
                total += by_time[unsigned(times[occurrence + ONE])]
                occurrence += ONE + ONE
            into[place + k] = total + by_time[unsigned(times[last])] * (occurrence == last)
        return
    for k in unsigned_range(0, count):
        own, total = times[start[first + k] : start[first + k + ONE]], 0.0
        if parameters.approximate:
            power = powers[own[0] - now] if tabulated else math.pow(now - own[0], -decay)
            total = len(own) / (1 - decay) * power
        else:
            for time in own:
                total += math.pow(now - time, -decay)
        into[place + k] = total


@lean_kernel
def tabulate_powers(decays: Floats, powers: Floats) -> None:
    """With the very `pow` of `trace`, so that the table's length never shows in a result."""
    for row, decay in enumerate(decays):
        for age in range(1, powers.shape[1] + 1):
            powers[row, -age] = math.pow(age, -decay)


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
