"""Every orbit of a small network, and how many states lead to it."""

import numpy as np

from cogserve_api.arrays import Ints
from cogserve_services.boolean_net.network import Bits, Network, update
from cogserve_services.numerics.compiled import kernel

MOST_FREE_NEURONS = 16


def attractors(network: Network, inputs: int, pattern: Bits) -> list[tuple[list[int], int]]:
    """Each orbit's states and the size of its basin. The first is the one reached from rest."""
    successor = _successors(network, inputs, pattern)
    ahead, lowest = successor, np.arange(len(successor))
    for _ in range(len(network.links) - inputs):  # by doubling, until no path can be longer
        lowest, ahead = np.minimum(lowest, lowest[ahead]), ahead[ahead]
    orbit_of = lowest[ahead]  # `ahead` is on the orbit, which is named by its lowest state
    found = []
    for first, basin in zip(*np.unique(orbit_of, return_counts=True), strict=True):
        orbit = [int(first)]
        while successor[orbit[-1]] != first:
            orbit.append(int(successor[orbit[-1]]))
        found.append((orbit, int(basin)))
    found.sort(key=lambda each: (each[0][0] != orbit_of[0], -each[1]))
    return [([free << inputs | int(pattern) for free in orbit], basin) for orbit, basin in found]


@kernel
def _successors(network: Network, inputs: int, pattern: Bits) -> Ints:
    """The next state of the free neurons, for each of their states."""
    shift = np.uint64(inputs)
    successor = np.empty(1 << (len(network.links) - inputs), np.int64)
    for free in range(len(successor)):
        successor[free] = update(network, inputs, np.uint64(free) << shift | pattern) >> shift
    return successor
