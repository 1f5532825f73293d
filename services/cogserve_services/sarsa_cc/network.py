"""Cascade networks: each hidden unit sees the inputs and every earlier unit, and one output sees them all.

Activations are tables with a row for each unit (the bias, the inputs, then the hidden units) and a column
for each pattern. Every inner loop is then elementwise, so it is vectorised without reordering a sum.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cogserve_api.arrays import AnyArray, Floats, Ints, Keys, grown
from cogserve_services.numerics.compiled import kernel, lean_kernel
from cogserve_services.streams import uniforms

Singles: TypeAlias = NDArray[np.float32]

ORDER_KEEPER = 1e-13
"""A trace of the net input keeps saturated outputs in their true order, where rounding would tie them."""

BLOCK = 256
"""Patterns worked on at a time, so that their activations stay in the processor's cache."""


class Networks(NamedTuple):
    """A network for each member. Weights beyond a member's own units are zero."""

    hidden: Singles  # [member, hidden unit, source]
    output: Singles  # [member, source]
    layer: Ints  # [member, hidden unit], counting from 1
    recruits: Ints  # [member]


def new_networks(inputs: int, weight_range: float, streams: Keys) -> Networks:
    size = len(streams)
    output = weight_range * (2 * uniforms(streams, np.arange(size), 1 + inputs) - 1)
    return Networks(
        np.zeros((size, 0, 1 + inputs), np.float32),
        output.astype(np.float32),
        np.zeros((size, 0), np.int64),
        np.zeros(size, np.int64),
    )


def with_room(networks: Networks, recruits: int) -> Networks:
    """The same networks, in arrays that let each of them recruit so many more units."""
    layer = grown(networks.layer, int(networks.recruits.max()) + recruits, axis=1)
    if layer is networks.layer:
        return networks
    extra = (0, layer.shape[1] - networks.layer.shape[1])
    hidden, output = np.pad(networks.hidden, [(0, 0), extra, extra]), np.pad(networks.output, [(0, 0), extra])
    return Networks(hidden, output, layer, networks.recruits)


@kernel
def predict(networks: Networks, member: int, patterns: Singles) -> Floats:
    """The member's output, between -0.5 and 0.5, for each row of `patterns`."""
    inputs, outputs = patterns.shape[1], np.empty(len(patterns))
    units = 1 + inputs + networks.recruits[member]
    activations = np.empty((units, min(BLOCK, padded(len(patterns)))), np.float32)
    block = np.empty(activations.shape[1], np.float32)
    for start in range(0, len(patterns), BLOCK):
        count = min(BLOCK, len(patterns) - start)
        present(patterns[start : start + count], activations, 0)
        for unit in range(1 + inputs, units):
            fire(networks.hidden[member, unit - 1 - inputs, :unit], activations, 0, block[: padded(count)])
            copy(block[: padded(count)], activations[unit])
        weighted_sum(networks.output[member, :units], activations, 0, block[: padded(count)])
        for column in range(count):
            outputs[start + column] = sigmoid(block[column]) + ORDER_KEEPER * block[column]
    return outputs


@lean_kernel
def present(patterns: Singles, activations: Singles, start: int) -> None:
    """Fill in a block of the rows of the bias and the inputs. Spare columns become zeros."""
    activations[0, start : start + BLOCK].fill(1)
    for source in range(patterns.shape[1]):
        row = activations[1 + source, start : start + BLOCK]
        for column in range(len(patterns)):
            row[column] = patterns[column, source]
        row[len(patterns) :].fill(0)


@lean_kernel
def fire(weights: Singles, activations: Singles, start: int, out: Singles) -> None:
    """One unit's activation on the patterns from `start` on."""
    weighted_sum(weights, activations, start, out)
    for column in range(len(out)):
        out[column] = sigmoid(out[column])


@lean_kernel
def weighted_sum(weights: Singles, rows: Singles, start: int, out: Singles) -> None:
    """out = weights @ rows[:len(weights), start:start + len(out)]"""
    for column in range(len(out)):
        out[column] = 0
    fours = len(weights) - len(weights) % 4
    for row in range(0, fours, 4):  # four rows at a time saves three trips through `out`
        a, b, c, d = rows[row, start:], rows[row + 1, start:], rows[row + 2, start:], rows[row + 3, start:]
        wa, wb, wc, wd = weights[row], weights[row + 1], weights[row + 2], weights[row + 3]
        for column in range(len(out)):
            out[column] += (wa * a[column] + wb * b[column]) + (wc * c[column] + wd * d[column])
    for row in range(fours, len(weights)):
        a, wa = rows[row, start:], weights[row]
        for column in range(len(out)):
            out[column] += wa * a[column]


@lean_kernel
def sigmoid(net: np.float32) -> np.float32:
    """1 / (1 + exp(-net)) - 0.5, to within 1e-6.

    The exponential is a short series raised to the 32nd power, which vectorises where `math.exp` does not.
    """
    one = np.float32(1)
    small = min(max(net, np.float32(-15)), np.float32(15)) * np.float32(-1 / 32)
    power = one
    for term in (6, 5, 4, 3, 2, 1):
        power = one + power * small * np.float32(1 / term)
    for _ in range(5):
        power *= power
    return one / (one + power) - np.float32(0.5)


@lean_kernel
def padded(count: int) -> int:
    """Rounded up to whole vectors, which spares each loop its slow scalar tail."""
    return (count + 7) // 8 * 8


@lean_kernel
def copy(source: AnyArray, target: AnyArray) -> None:
    """A loop, because slice assignment takes numba seconds to compile and checks for overlap each time."""
    for position in range(len(source)):
        target[position] = source[position]
