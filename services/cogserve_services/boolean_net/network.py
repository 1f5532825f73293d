"""The network and its dynamics (Eq. 1).

A state is one uint64 whose bit i is set where neuron i is +1. Inputs are the first neurons, and are clamped.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from cogserve_api.arrays import AnyArray, Floats, Ints, Keys
from cogserve_services.numerics.compiled import count_bits, kernel, lean_kernel, unsigned_range

Bits: TypeAlias = np.uint64
ONE = np.uint64(1)


class Network(NamedTuple):
    """A value for each neuron."""

    links: Keys  # bit j is set where w_ij is not 0
    signs: Keys  # bit j is set where w_ij is +1
    thresholds: Floats
    quorum: Ints  # how many of its links must push it up for it to fire; see `quorum_for`


@lean_kernel
def bit(neuron: int) -> Bits:
    return ONE << np.uint64(neuron)


@lean_kernel
def quorum_for(links: Bits, threshold: float) -> int:
    """With k of its c links pushing up, a neuron's field is (2k - c) / c. It fires if that exceeds b."""
    connectivity: int = count_bits(links)
    for pushing in range(connectivity // 2 + 1, connectivity + 1):
        if (2 * pushing - connectivity) / connectivity - threshold > 0:
            return pushing
    return connectivity + 1


@lean_kernel
def update(network: Network, inputs: int, state: Bits) -> Bits:
    """One synchronous step. A link pushes up where its sign agrees with its source's state."""
    links, signs, _, quorum = network
    following = state & (bit(inputs) - ONE)
    for neuron in unsigned_range(inputs, len(links)):
        pushing = count_bits(links[neuron] & ~(signs[neuron] ^ state))
        following |= np.uint64(pushing >= quorum[neuron]) << np.uint64(neuron)
    return following


@lean_kernel
def settle(network: Network, inputs: int, state: Bits, path: Keys) -> tuple[int, int]:
    """The transient and the period, with the states visited left in `path`.

    The period is 0 if no state has come round again after `len(path)` steps.
    """
    for time in range(len(path)):
        path[time] = state
        state = update(network, inputs, state)
        for earlier in range(time, -1, -1):
            if path[earlier] == state:
                return earlier, time + 1 - earlier
    return len(path) - 1, 0


@kernel
def slowest_orbit(network: Network, inputs: int, starts: Keys, path: Keys) -> tuple[float, float]:
    """The longest transient and the longest period from any of the states; NaN if one finds no orbit."""
    longest_transient, longest_period = 0, 0
    for state in starts:
        transient, period = settle(network, inputs, state, path)
        if period == 0:
            return np.nan, np.nan
        longest_transient, longest_period = max(longest_transient, transient), max(longest_period, period)
    return float(longest_transient), float(longest_period)


@kernel
def trajectory(network: Network, inputs: int, state: Bits, steps: int) -> Keys:
    states = np.full(steps + 1, state)
    for time in range(steps):
        states[time + 1] = update(network, inputs, states[time])
    return states


@kernel
def weights(network: Network) -> AnyArray:
    """The matrix W, with a row for each neuron's incoming links."""
    size = len(network.links)
    matrix = np.zeros((size, size), np.int8)
    for neuron in range(size):
        for source in range(size):
            if network.links[neuron] & bit(source):
                matrix[neuron, source] = 1 if network.signs[neuron] & bit(source) else -1
    return matrix


def pack_bits(on: AnyArray) -> Keys:
    """The last axis as the bits of one number, lowest first."""
    packed: Keys = (on.astype(np.uint64) << np.arange(on.shape[-1], dtype=np.uint64)).sum(axis=-1)
    return packed
