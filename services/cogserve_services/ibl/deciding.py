"""A cohort's choices and what it stores of them, in compiled loops."""

import math
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats, Ints, Keys
from cogserve_services.compiled import kernel, lean_kernel, unsigned
from cogserve_services.ibl.encoding import Options, encode
from cogserve_services.ibl.equations import Parameters, Retrievals, Similarities, blend, retrieve
from cogserve_services.ibl.memory import Memory, matching, remember, warm
from cogserve_services.streams import best, open_streams

_BATCH = (
    256  # instances: enough to fill vector registers many times over, and few enough for the nearest cache
)


class Clocks(NamedTuple):
    """A value for each member."""

    now: Ints
    learned_at: Ints  # the latest time at which it stored an outcome
    choices: Ints
    streams: Keys
    stream_at_choice: Keys  # to draw the latest choice's noise again; 0 once memory has been edited


def new_clocks(keys: Keys) -> Clocks:
    now, learned_at, choices = np.zeros((3, len(keys)), np.int64)
    return Clocks(now, learned_at, choices, open_streams(keys, "noise"), np.zeros_like(keys))


@lean_kernel
def _default_value(
    memory: Memory, parameters: Parameters, member: int, key: np.uint64, features: Floats, source: int
) -> float:
    """The value of an option that nothing matches. It is stored unless `source` is 0."""
    utility = parameters.default_utility[member]
    if math.isnan(utility):
        return math.inf
    if source:
        remember(memory, member, key, features, utility, 0, source)
    return float(utility)


class Batch(NamedTuple):
    """The options whose instances wait in a workspace to be blended."""

    retrievals: Retrievals
    edges: Ints
    temperature: Floats
    value: Floats
    destination: Ints  # in the flattened table of values
    features: Floats  # of the option in hand


@kernel
def new_batch(memory: Memory) -> Batch:
    a = np.empty((7, _BATCH + memory.key.shape[1]))
    retrievals = Retrievals(a[0], a[1], a[2], a[3], a[4], a[5], a[6])
    edges, destination = np.zeros(_BATCH + 1, np.int64), np.empty(_BATCH, np.int64)
    return Batch(
        retrievals, edges, np.empty(_BATCH), np.empty(_BATCH), destination, np.empty(memory.features.shape[2])
    )


@kernel
def value_options(
    memory: Memory,
    parameters: Parameters,
    similarities: Similarities,
    options: Options,
    clocks: Clocks,
    members: Ints,
    observation: Floats,
    option_set: Ints,
    store_default: bool,
    greedy_streams: Keys,
    width: int,
) -> Floats:
    """Start a decision: each member's blended values, in a row of this width.

    Given `greedy_streams`, it adds no noise and changes nothing.
    """
    values = np.empty(len(members) * width)
    model, situation = (memory, parameters, similarities, options), (observation, option_set)
    _value_options(
        model, clocks, members, situation, store_default, greedy_streams, new_batch(memory), values, width
    )
    return values.reshape(len(members), width)


@lean_kernel
def _value_options(
    model: tuple[Memory, Parameters, Similarities, Options],
    clocks: Clocks,
    members: Ints,
    situation: tuple[Floats, Ints],
    store_default: bool,
    greedy_streams: Keys,
    batch: Batch,
    values: Floats,
    width: int,
) -> None:
    (memory, parameters, similarities, options), (observation, option_set) = model, situation
    greedy, features = len(greedy_streams) > 0, batch.features
    streams = greedy_streams if greedy else clocks.streams
    waiting = place = 0
    for row in range(len(members)):
        warm(memory, memory.time, members, row)
        member = unsigned(members[row])
        now = max(clocks.now[member], clocks.learned_at[member] + 1)
        stream, noise, source = unsigned(row), 0.0, 0
        if not greedy:
            clocks.now[member] = now
            clocks.choices[member] += 1
            clocks.stream_at_choice[member] = clocks.streams[member]
            stream, noise = member, parameters.noise[member]
            source = -clocks.choices[member] if store_default else 0
        for position in range(options.size[option_set[row]]):
            key = encode(options, observation[row], options.first[option_set[row]] + position, features)
            matches = matching(memory, member, key)
            if matches[0] == matches[1]:
                values[row * width + position] = _default_value(
                    memory, parameters, member, key, features, source
                )
                continue
            place = retrieve(
                memory,
                parameters,
                similarities,
                member,
                matches,
                features,
                now,
                noise,
                streams,
                stream,
                batch.retrievals,
                place,
            )
            batch.destination[waiting], batch.temperature[waiting] = (
                row * width + position,
                parameters.temperature[member],
            )
            waiting += 1
            batch.edges[waiting] = place
            if place >= _BATCH:
                _blend_batch(batch, waiting, values)
                waiting = place = 0
    _blend_batch(batch, waiting, values)


@lean_kernel
def _blend_batch(batch: Batch, count: int, values: Floats) -> None:
    blend(batch.retrievals, batch.edges[: count + 1], batch.temperature, batch.value)
    for option in range(count):
        values[batch.destination[option]] = batch.value[option]


@lean_kernel
def pick_best(
    values: Floats, sizes: Ints, option_set: Ints, streams: Keys, stream_of_row: Ints, choices: Ints
) -> None:
    for row in range(len(choices)):
        choices[row] = best(values[row, : sizes[option_set[row]]], streams, stream_of_row[row])


@lean_kernel
def learn(
    memory: Memory,
    options: Options,
    clocks: Clocks,
    members: Ints,
    observation: Floats,
    option_set: Ints,
    chosen: Ints,
    reward: Floats,
    forgone: Floats,
    features: Floats,
) -> None:
    """Store each chosen option with its reward and, where `forgone` has columns, the others with theirs."""
    for row in range(len(members)):
        warm(memory, memory.time, members, row)
        warm(memory, memory.source, members, row)
        member = unsigned(members[row])
        now, choice = clocks.now[member], clocks.choices[member]
        clocks.learned_at[member] = now
        key = encode(options, observation[row], chosen[row], features)
        remember(memory, member, key, features, reward[row], now, choice)
        if forgone.shape[1]:
            first = options.first[option_set[row]]
            for option in range(first, first + options.size[option_set[row]]):
                if option != chosen[row] and options.action[option] >= 0:
                    key = encode(options, observation[row], option, features)
                    remember(
                        memory, member, key, features, forgone[row, options.action[option]], now, -choice
                    )
