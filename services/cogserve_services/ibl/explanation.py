"""A choice taken apart: the same equations, run again on the memory and the noise that it had."""

import math
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats, Ints
from cogserve_services.ibl import equations
from cogserve_services.ibl.deciding import Clocks
from cogserve_services.ibl.encoding import Options, encode
from cogserve_services.ibl.equations import Parameters, Similarities
from cogserve_services.ibl.memory import Memory, empty_memory, matching, read, remember, rewritten, with_room
from cogserve_services.interfaces import Situation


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


def explain(
    memory: Memory,
    parameters: Parameters,
    similarities: Similarities,
    options: Options,
    clocks: Clocks,
    member: int,
    situation: Situation,
    store_default: bool,
) -> list[Blend]:
    table, width = read(memory, member), memory.features.shape[2]
    earlier = table.where(np.abs(table.source) != clocks.choices[member])
    first, count = options.first[situation.option_set[0]], options.size[situation.option_set[0]]
    room = len(earlier.key) + count
    then = with_room(rewritten(empty_memory(1, width), 0, earlier), room, room)
    own = Parameters._make([*(values[[member]] for values in parameters[:-2]), *parameters[-2:]])
    now, noise, streams = clocks.now[member], own.noise[0], clocks.stream_at_choice[[member]]
    default, features, workspace = own.default_utility[0], np.empty(width), np.zeros((4, room))

    blends = []
    for option in range(first, first + count):
        key = np.uint64(encode(options, situation.observation[0], option, features))
        low, high = matches = matching(then, 0, key)
        if low < high:
            value = equations.blend(
                then, own, similarities, 0, matches, features, now, noise, streams, 0, workspace
            )
        else:
            value = math.inf if math.isnan(default) else default
        base, mismatch, activation, weight = workspace[:, low:high].copy()
        described = then.features[0, low:high].copy(), then.outcome[0, low:high].copy()
        counts = np.diff(then.start[0, low : high + 1])
        blends.append(Blend(value, *described, counts, base, mismatch, activation, weight / weight.sum()))
        if low == high and store_default and not math.isnan(default):
            remember(then, 0, key, features, default, 0, 0)
    return blends
