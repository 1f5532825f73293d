"""A cohort's choices and what it stores of them, in compiled loops."""

import math
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats, Ints, Keys
from cogserve_services.compiled import kernel, lean_kernel
from cogserve_services.ibl.encoding import Options, encode
from cogserve_services.ibl.equations import Parameters, Similarities, blend
from cogserve_services.ibl.memory import Memory, matching, remember
from cogserve_services.streams import best, open_streams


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


@kernel
def choose(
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
    values: Floats,
    workspace: Floats,
) -> Ints:
    """Each member's choice. Given `greedy_streams`, it draws no noise and changes nothing."""
    greedy = len(greedy_streams) > 0
    choices, features = np.empty(len(members), np.int64), np.empty(memory.features.shape[2])
    for row, member in enumerate(members):
        now = max(clocks.now[member], clocks.learned_at[member] + 1)
        streams, stream, noise, source = greedy_streams, row, 0.0, 0
        if not greedy:
            clocks.now[member] = now
            clocks.choices[member] += 1
            clocks.stream_at_choice[member] = clocks.streams[member]
            streams, stream, noise = clocks.streams, member, parameters.noise[member]
            source = -clocks.choices[member] if store_default else 0
        count = options.size[option_set[row]]
        for position in range(count):
            key = encode(options, observation[row], options.first[option_set[row]] + position, features)
            matches = matching(memory, member, key)
            if matches[0] == matches[1]:
                values[position] = _default_value(memory, parameters, member, key, features, source)
            else:
                values[position] = blend(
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
                    workspace,
                )
        choices[row] = best(values[:count], streams, stream)
    return choices


@kernel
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
) -> None:
    """Store each chosen option with its reward and, where `forgone` has columns, the others with theirs."""
    features = np.empty(memory.features.shape[2])
    for row, member in enumerate(members):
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
