"""Counter-based random streams (SplitMix64), one for each member and purpose.

A stream is one uint64, its key plus a multiple of its number of draws. So an array of streams is all the
random state that a snapshot needs, and one member's draws never move another's.
"""

import math

import numpy as np

from cogserve_api.arrays import Floats, Ints, Keys
from cogserve_api.options import digest
from cogserve_services.numerics.compiled import kernel, lean_kernel, unsigned

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


def open_streams(keys: Keys, purpose: str) -> Keys:
    """A stream for each key, unrelated to those of any other purpose."""
    return _scramble_each(keys ^ np.uint64(digest(purpose.encode())))


@lean_kernel
def scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@lean_kernel
def after(stream: np.uint64, draws: int) -> np.uint64:
    return stream + np.uint64(draws) * _STRIDE


@lean_kernel
def latest_draw(stream: np.uint64) -> float:
    """Strictly between 0 and 1."""
    return (float(np.int64(scramble(stream) >> np.uint64(12))) + 0.5) * 2.0**-52


@lean_kernel
def uniform(streams: Keys, member: int) -> float:
    """The member's next draw."""
    streams[member] += _STRIDE
    return latest_draw(streams[member])


@lean_kernel
def below(streams: Keys, member: int, limit: int) -> int:
    """A whole number from 0 to `limit - 1`."""
    return int(uniform(streams, member) * limit)


@lean_kernel
def normal(streams: Keys, member: int) -> float:
    radius = math.sqrt(-2 * math.log(uniform(streams, member)))
    return radius * math.cos(2 * math.pi * uniform(streams, member))


@lean_kernel
def best(values: Floats, streams: Keys, member: int) -> int:
    """The position of the largest value, with ties settled at random."""
    winner, highest, tied = 0, values[0], 1
    for position in range(1, len(values)):
        value = values[unsigned(position)]
        if value == highest:
            tied += 1
            if below(streams, member, tied) == 0:
                winner = position
        higher = value > highest  # selections, where a branch would be mispredicted
        winner = position if higher else winner
        highest = value if higher else highest
        tied = 1 if higher else tied
    return winner


@kernel
def uniforms(streams: Keys, members: Ints, count: int) -> Floats:
    """`count` draws for each member, as a row each."""
    draws = np.empty((len(members), count))
    for row, member in enumerate(members):
        for column in range(count):
            draws[row, column] = uniform(streams, member)
    return draws


@kernel
def _scramble_each(keys: Keys) -> Keys:
    for position in range(len(keys)):
        keys[position] = scramble(keys[position])
    return keys
