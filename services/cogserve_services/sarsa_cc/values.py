"""What a member believes: the cache first, and the network for every other pattern."""

from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats, Ints, Keys
from cogserve_services.numerics.compiled import kernel, lean_kernel
from cogserve_services.numerics.softmax import sample
from cogserve_services.sarsa_cc.cache import Cache, find, put
from cogserve_services.sarsa_cc.network import Networks, Singles, copy, predict
from cogserve_services.sarsa_cc.parameters import Parameters


class Minds(NamedTuple):
    networks: Networks
    cache: Cache
    parameters: Parameters


class Menu(NamedTuple):
    """Sets of coded options, laid end to end, and the networks' latest outputs for them.

    A network is the same throughout a batch, so its outputs for a set are worked out once and kept.
    """

    first: Ints  # [set]
    size: Ints
    inputs: Singles  # [option, input]
    keys: Keys
    outputs: Floats  # [member, option]
    seen: Keys  # [member, set]: the hash of the observation that the outputs are for, or 0


def new_menu(size: int, first: Ints, count: Ints, inputs: Singles, keys: Keys) -> Menu:
    outputs = np.zeros((size, len(keys)))
    return Menu(first, count, inputs, keys, outputs, np.zeros((size, len(first)), np.uint64))


@kernel
def look_up(
    minds: Minds, menu: Menu, member: int, number: int, observation: Singles, seen: np.uint64, cached: bool
) -> Floats:
    """The value of each option of a set. Unless `cached`, the network alone answers."""
    first, count, cache = menu.first[number], menu.size[number], minds.cache
    outputs, keys = menu.outputs[member, first : first + count], menu.keys[first : first + count]
    if menu.seen[member, number] != seen or seen == 0:
        patterns = np.empty((count, cache.patterns.shape[2]), np.float32)
        for option in range(count):
            join(observation, menu.inputs[first + option], patterns[option])
        copy(predict(minds.networks, member, patterns), outputs)
        menu.seen[member, number] = seen
    values, middle, span = np.empty(count), minds.parameters.middle[member], minds.parameters.span[member]
    for option in range(count):
        values[option] = middle + span * outputs[option]
    for entry in range(cache.used[member] if cached else 0):
        if cache.keys[member, entry, 0] == seen:
            key, value = cache.keys[member, entry, 1], cache.values[member, entry]
            for option in range(count):
                values[option] = value if keys[option] == key else values[option]
    return values


@lean_kernel
def update(
    minds: Minds,
    member: int,
    seen: np.uint64,
    option: np.uint64,
    pattern: Singles,
    value: float,
    target: float,
) -> None:
    """Move a pattern towards a target, in the cache. `value` is what it stands at unless it is cached."""
    entry = find(minds.cache, member, seen, option)
    if entry >= 0:
        value = minds.cache.values[member, entry]
    value += minds.parameters.learning_rate[member] * (target - value)
    put(minds.cache, member, seen, option, pattern, value)


@lean_kernel
def join(observation: Singles, option: Singles, pattern: Singles) -> None:
    """Lay out a pattern as `Coding` describes. It has room for the products only where they are wanted."""
    copy(observation, pattern)
    copy(option, pattern[len(observation) :])
    products = pattern[len(observation) + len(option) :]
    for place in range(len(products)):
        products[place] = option[place // len(observation)] * observation[place % len(observation)]


@kernel
def pick(values: Floats, parameters: Parameters, streams: Keys, member: int, greedy: bool) -> int:
    """A greedy pick is the first of the best, so that a network stands for one strategy."""
    return int(values.argmax()) if greedy else _softmax_of_best(values, parameters, streams, member)


@kernel
def _softmax_of_best(values: Floats, parameters: Parameters, streams: Keys, member: int) -> int:
    """Draw among the options that fit in working memory. Of equal options, the earlier ones get in."""
    room = min(max(int(parameters.working_memory[member]), 1), len(values))
    held, weights = np.zeros(room, np.int64), np.full(room, -np.inf)
    for option, value in enumerate(values):
        if value > weights[room - 1]:
            place = room - 1
            while place and value > weights[place - 1]:
                held[place], weights[place] = held[place - 1], weights[place - 1]
                place -= 1
            held[place], weights[place] = option, value
    return int(held[sample((weights - weights[0]) / parameters.temperature[member], streams, member)])
