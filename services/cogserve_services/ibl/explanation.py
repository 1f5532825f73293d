"""A choice taken apart: the same equations, run again on the memory and the noise that it had."""

import math
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats, Ints
from cogserve_services.ibl.encoding import Options, encode
from cogserve_services.ibl.fast.blending import Parameters, Retrievals, Similarities, ask, blend, workspace
from cogserve_services.ibl.fast.deciding import Clocks
from cogserve_services.ibl.fast.storage import (
    Occurrences,
    empty_memory,
    matching,
    remember,
    rewritten,
    with_room,
)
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
    table: Occurrences,
    parameters: Parameters,
    similarities: Similarities,
    options: Options,
    clocks: Clocks,
    member: int,
    situation: Situation,
    store_default: bool,
) -> list[Blend]:
    width = table.features.shape[1]
    earlier = table.where((table.time < clocks.now[member]) & (table.defaulted != clocks.choices[member]))
    first, count = options.first[situation.option_set[0]], options.size[situation.option_set[0]]
    room = len(earlier.key) + count
    then = with_room(rewritten(empty_memory(1, width), 0, earlier), room, room)
    own = Parameters._make([*(values[[member]] for values in parameters[:-2]), *parameters[-2:]])
    now, stream, default = clocks.now[member], clocks.stream_at_choice[member], own.default_utility[0]
    probes, retrieved = workspace(1, room, width)
    features = probes.features[0]

    blends = []
    for option in range(first, first + count):
        key = np.uint64(encode(options, situation.observation[0], option, features))
        low, high = matches = matching(then, 0, key)
        probes.value[0] = math.inf if math.isnan(default) else default
        if low < high:
            stream = np.uint64(ask(probes, 0, 0, matches, now, own.noise[0], stream))
            blend(then, own, similarities, probes, 1, retrieved)
        found = Retrievals._make(column[: high - low].copy() for column in retrieved)
        described = then.features[0, low:high].copy(), found.outcome, np.diff(then.start[0, low : high + 1])
        working = np.log(found.trace), found.mismatch, found.activation, found.weight / found.weight.sum()
        blends.append(Blend(probes.value[0], *described, *working))
        if low == high and store_default and not math.isnan(default):
            remember(then, 0, key, features, default, 0, 0)
    return blends
