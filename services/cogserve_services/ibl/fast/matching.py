"""The values of options where whole situations are matched. An instance has one occurrence."""

import math
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Bools, Floats, Ints, Keys
from cogserve_services.ibl.encoding import Options, encode
from cogserve_services.ibl.memory import Clocks
from cogserve_services.ibl.parameters import Parameters
from cogserve_services.numerics.compiled import kernel, lean_kernel
from cogserve_services.streams import uniform

PER_ACTION, POOLED, FREQUENCY = range(3)
ACTIVATION, SIMILARITY, LENGTH = range(3)
"""The rows of the workspace, which has a column for each instance."""

REACH = math.log(1000)
"""Without a threshold, a shortlist ends where mismatch leaves a thousandth of the best match's weight."""


class Instances(NamedTuple):
    """A row for each member, with spare room at its end."""

    held: Ints  # how many are in use
    key: Keys
    features: Floats  # [member, feature, instance], so that a pass over instances is vectorised
    utility: Floats
    time: Ints


class Method(NamedTuple):
    """How each member compares situations."""

    centre: Floats
    spread: Floats
    cosine: Bools
    weight: Floats
    retrieval: Ints
    threshold: float  # NaN for none


@lean_kernel
def compare(instances: Instances, method: Method, member: int, features: Floats, workspace: Floats) -> None:
    """Leave each instance's similarity to these features in the workspace."""
    held = instances.held[member]
    alike, length = workspace[SIMILARITY, :held], workspace[LENGTH, :held]
    alike[:], length[:], own_length = 0, 0, 0.0
    for feature, value in enumerate(features):
        centre, per_unit = method.centre[member, feature], 1 / method.spread[member, feature]
        own, stored = (value - centre) * per_unit, instances.features[member, feature]
        own_length += own * own
        for i in range(held):
            other = (stored[i] - centre) * per_unit
            alike[i] += own * other
            length[i] += other * other
    if method.cosine[member]:
        for i in range(held):
            alike[i] /= max(math.sqrt(own_length * length[i]), 1e-300)
    else:
        for i in range(held):
            alike[i] += 1 - (own_length + length[i]) / 2


@lean_kernel
def shortlist(
    instances: Instances,
    method: Method,
    parameters: Parameters,
    member: int,
    key: np.uint64,
    alike: Floats,
    listed: Ints,
) -> int:
    """List the instances of an option that are similar enough, and give their number."""
    keys, least = instances.key[member, : instances.held[member]], method.threshold
    if math.isnan(least):
        closest = -math.inf
        for i in range(len(keys)):
            candidate = alike[i] if keys[i] == key else -math.inf
            closest = candidate if candidate > closest else closest
        sharpness = (
            parameters.mismatch_penalty[member] * method.weight[member] / parameters.temperature[member]
        )
        least = closest - REACH / sharpness
    count = 0
    for i in range(len(keys)):
        listed[count] = i  # written regardless, where a branch would be mispredicted
        count += (keys[i] == key) & (alike[i] >= least)
    return count


@lean_kernel
def retrieve(
    instances: Instances,
    method: Method,
    parameters: Parameters,
    member: int,
    listed: Ints,
    now: int,
    noise: float,
    streams: Keys,
    stream: int,
    workspace: Floats,
) -> tuple[float, float]:
    """A shortlist's blended value, and its joint activation: tau ln sum exp(A / tau)."""
    highest, temperature = -math.inf, parameters.temperature[member]
    decay, penalty = parameters.decay[member], parameters.mismatch_penalty[member] * method.weight[member]
    given_base = -decay * math.log(now)
    for i in listed:
        time = instances.time[member, i]
        base = -decay * math.log(now - time) if time else given_base
        activation = base + penalty * (workspace[SIMILARITY, i] - 1)
        if noise > 0:
            u = uniform(streams, stream)
            activation += noise * math.log(u / (1 - u))
        workspace[ACTIVATION, i] = activation
        highest = max(highest, activation)
    total = blended = 0.0
    reference = instances.utility[member, listed[0]]  # so that equal utilities blend to exactly their value
    for i in listed:
        retrieval = math.exp((workspace[ACTIVATION, i] - highest) / temperature)
        total += retrieval
        blended += retrieval * (instances.utility[member, i] - reference)
    return reference + blended / total, highest + temperature * math.log(total)


@lean_kernel
def normalise(retrieval: int, temperature: float, values: Floats, joint: Floats) -> None:
    """Where retrieval is over all shortlists together, weight each option's value by its share of it."""
    if retrieval == PER_ACTION:
        return
    highest, total = -math.inf, 0.0
    for activation in joint:
        highest = max(highest, activation)
    for activation in joint:
        total += math.exp((activation - highest) / temperature)
    for option, activation in enumerate(joint):
        if activation == -math.inf:
            values[option] = 0
        else:
            share = math.exp((activation - highest) / temperature) / total
            values[option] = share if retrieval == FREQUENCY else share * values[option]


@kernel
def value_options(
    instances: Instances,
    method: Method,
    parameters: Parameters,
    options: Options,
    clocks: Clocks,
    members: Ints,
    observation: Floats,
    option_set: Ints,
    greedy_streams: Keys,
    width: int,
) -> Floats:
    """Start a decision: a row of values for each member. Given `greedy_streams`, it only looks."""
    rows, joint = np.empty((len(members), width)), np.empty(width)
    features, compared = np.empty(instances.features.shape[1]), np.empty(instances.features.shape[1])
    workspace = np.empty((LENGTH + 1, instances.key.shape[1]))
    listed = np.empty(instances.key.shape[1], np.int64)
    for row, member in enumerate(members):
        now, streams, stream, noise = clocks.now[member] + 1, greedy_streams, row, 0.0
        if not len(greedy_streams):
            clocks.now[member], clocks.stream_at_choice[member] = now, clocks.streams[member]
            streams, stream, noise = clocks.streams, member, parameters.noise[member]
        count, values = options.size[option_set[row]], rows[row]
        for position in range(count):
            key = encode(options, observation[row], options.first[option_set[row]] + position, features)
            if position == 0 or (features != compared).any():
                compared[:] = features
                compare(instances, method, member, features, workspace)
            found = shortlist(instances, method, parameters, member, key, workspace[SIMILARITY], listed)
            if found:
                values[position], joint[position] = retrieve(
                    instances,
                    method,
                    parameters,
                    member,
                    listed[:found],
                    now,
                    noise,
                    streams,
                    stream,
                    workspace,
                )
            else:
                default = parameters.default_utility[member]
                values[position], joint[position] = math.inf if math.isnan(default) else default, -math.inf
        normalise(method.retrieval[member], parameters.temperature[member], values[:count], joint[:count])
    return rows
