"""A choice of the matching IBL taken apart: the same equations, run again with the noise that it had."""

import math

import numpy as np

from cogserve_services.ibl.encoding import Options, encode
from cogserve_services.ibl.explanation import Blend
from cogserve_services.ibl.fast.blending import Parameters
from cogserve_services.ibl.fast.deciding import Clocks
from cogserve_services.ibl.fast.matching import (
    ACTIVATION,
    LENGTH,
    PER_ACTION,
    SIMILARITY,
    Instances,
    Method,
    compare,
    normalise,
    retrieve,
    shortlist,
)
from cogserve_services.interfaces import Situation


def explain(
    instances: Instances,
    method: Method,
    parameters: Parameters,
    options: Options,
    clocks: Clocks,
    member: int,
    situation: Situation,
) -> list[Blend]:
    model, (width, room) = (instances, method, parameters, member), instances.features.shape[1:]
    noise = (parameters.noise[member], clocks.stream_at_choice[[member]], 0)
    features, workspace, listed = np.empty(width), np.zeros((LENGTH + 1, room)), np.zeros(room, np.int64)
    first, count = options.first[situation.option_set[0]], options.size[situation.option_set[0]]
    default = parameters.default_utility[member]
    values, joint = np.full(count, math.inf if math.isnan(default) else default), np.full(count, -math.inf)

    working, activations = [], []
    for position in range(count):
        key = np.uint64(encode(options, situation.observation[0], first + position, features))
        compare(instances, method, member, features, workspace)
        found = listed[: shortlist(*model, key, workspace[SIMILARITY], listed)]
        if len(found):
            values[position], joint[position] = retrieve(*model, found, clocks.now[member], *noise, workspace)
        stored = instances.features[member][:, found].T, instances.utility[member, found]
        working.append((*stored, np.ones_like(found), *workspace[: ACTIVATION + 1, found]))
        activations.append(workspace[ACTIVATION, found])

    retrieval, temperature = method.retrieval[member], parameters.temperature[member]
    normalise(retrieval, temperature, values, joint)
    blends, pooled = [], np.concatenate(activations)
    for value, columns, own in zip(values, working, activations, strict=True):
        rivals = own if retrieval == PER_ACTION else pooled
        highest = rivals.max(initial=-math.inf)
        probability = np.exp((own - highest) / temperature) / np.exp((rivals - highest) / temperature).sum()
        blends.append(Blend._make([value, *columns, probability]))
    return blends
