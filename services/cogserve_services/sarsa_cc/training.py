"""Fitting networks to values, which are in units of reward where a network's outputs lie within 0.5 of 0."""

import numpy as np

from cogserve_api.arrays import Floats, Ints, Keys
from cogserve_services.numerics.compiled import kernel
from cogserve_services.sarsa_cc import cache, cascade
from cogserve_services.sarsa_cc.network import Singles
from cogserve_services.sarsa_cc.values import Minds


def on_values(
    minds: Minds,
    member: int,
    patterns: Singles,
    values: Floats,
    recipe: cascade.Recipe,
    recruits: int,
    streams: Keys,
) -> float:
    """Returns the worst miss."""
    middle, span = minds.parameters.middle[member], minds.parameters.span[member]
    targets = ((values - middle) / span).clip(-0.5, 0.5).astype(np.float32)
    return float(span * cascade.train(minds.networks, member, patterns, targets, recipe, recruits, streams))


@kernel
def on_cache(minds: Minds, members: Ints, recipe: cascade.Recipe, recruits: Ints, streams: Keys) -> None:
    """Each member's network learns its cache, which is then emptied."""
    middle, span = minds.parameters.middle, minds.parameters.span
    for row, member in enumerate(members):
        targets = np.empty(minds.cache.used[member], np.float32)
        for entry in range(len(targets)):
            targets[entry] = min(
                max((minds.cache.values[member, entry] - middle[member]) / span[member], -0.5), 0.5
            )
        patterns = minds.cache.patterns[member, : len(targets)]
        cascade.train(minds.networks, member, patterns, targets, recipe, recruits[row], streams)
        cache.empty(minds.cache, member)
