"""A choice taken apart: the same equations, run again on the memory and the noise that it had."""

import math
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats, Ints
from cogserve_services.ibl.deciding import Clocks, new_batch
from cogserve_services.ibl.encoding import Options, encode
from cogserve_services.ibl.equations import Parameters, Retrievals, Similarities, blend, retrieve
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
    default, batch = own.default_utility[0], new_batch(then)
    features, retrieved = batch.features, batch.retrievals

    blends = []
    for option in range(first, first + count):
        key = np.uint64(encode(options, situation.observation[0], option, features))
        low, high = matches = matching(then, 0, key)
        batch.value[0] = math.inf if math.isnan(default) else default
        if low < high:
            retrieve(then, own, similarities, 0, matches, features, now, noise, streams, 0, retrieved, 0)
            blend(retrieved, np.array([0, high - low]), own.temperature, batch.value)
        found = Retrievals._make(column[: high - low].copy() for column in retrieved)
        described = then.features[0, low:high].copy(), found.outcome, np.diff(then.start[0, low : high + 1])
        working = np.log(found.trace), found.mismatch, found.activation, found.weight / found.weight.sum()
        blends.append(Blend(batch.value[0], *described, *working))
        if low == high and store_default and not math.isnan(default):
            remember(then, 0, key, features, default, 0, 0)
    return blends
