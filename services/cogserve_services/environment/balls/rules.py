"""Labels, weighings, and what the scale's answer lets one conclude.

A state counts the balls that carry each label. A weighing counts those of each label on the left pan and on
the right. A `load` is one weighing, as [pan, label].
"""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from cogserve_api.arrays import Floats, Ints
from cogserve_services.numerics.compiled import kernel, lean_kernel

Counts: TypeAlias = NDArray[np.int8]

LABELS = ("U", "HN", "LN", "H", "L", "N")
"""Unknown, heavy or normal, light or normal, heavy, light, normal."""
U, HN, LN, H, L, N = range(6)
LEFT, RIGHT, BANK = range(3)
LEFT_HEAVIER, RIGHT_HEAVIER, BALANCED = range(3)


def every_state(balls: int, labels: int = len(LABELS)) -> Iterator[tuple[int, ...]]:
    """Every way to label the balls, whether or not play can lead to it."""
    if labels == 1:
        yield (balls,)
        return
    for count in range(balls, -1, -1):
        for rest in every_state(balls - count, labels - 1):
            yield (count, *rest)


def weighings(state: Counts, redundant: bool = True) -> Counts:
    """Every weighing with equal pans that are not empty, as [weighing, pan, label].

    The redundant ones mirror another, or have normal balls on both pans.
    """
    pans = np.indices((state + 1).tolist(), np.int8).reshape(len(LABELS), -1).T
    pans = pans[np.argsort(pans.sum(axis=1), kind="stable")][1:]
    return np.ascontiguousarray(pans[_pairs(np.ascontiguousarray(pans), state, redundant)])


@kernel
def _pairs(pans: Counts, state: Counts, redundant: bool) -> Ints:
    """The pairs of pans, which are in order of size, that can be loaded together."""
    pairs, first = [], 0
    sizes = [pans[pan].sum() for pan in range(len(pans))]
    for left in range(len(pans)):
        if sizes[left] > sizes[first]:
            first = left
        for right in range(first, len(pans) if redundant else left + 1):
            if sizes[right] > sizes[left]:
                break
            fits = redundant or pans[left, N] == 0 or pans[right, N] == 0
            for label in range(len(state)):
                fits &= pans[left, label] <= state[label] - pans[right, label]
            if fits:
                pairs.append(left)
                pairs.append(right)
    return np.array(pairs).reshape(-1, 2)


def hypotheses(states: Counts) -> Ints:
    """How many of the cases (a ball, and whether it is heavy or light) are still possible."""
    possible: Ints = states @ np.array([2, 1, 1, 1, 1, 0])
    return possible


def relabel(state: Counts, loads: Counts) -> Counts:
    """The labels that follow each answer of the scale, as [weighing, answer, label].

    An answer that cannot happen leaves no hypothesis.
    """
    left, right = loads[:, LEFT], loads[:, RIGHT]
    after = np.zeros((len(loads), 3, len(LABELS)), np.int8)
    for answer, down, up in (LEFT_HEAVIER, left, right), (RIGHT_HEAVIER, right, left):
        after[:, answer, HN] = down[:, U] + down[:, HN]
        after[:, answer, LN] = up[:, U] + up[:, LN]
    after[:, BALANCED, :H] = (state - left - right)[:, :H]
    found = hypotheses(after) == 1
    after[found, H:N], after[found, HN:H] = after[found, HN:H], 0
    after[..., N] = state.sum() - after.sum(axis=-1)
    return after


def coding(state: Counts, loads: Counts) -> Floats:
    """The paper's 18 action inputs: the share of all balls with each label in the bank and on each pan."""
    containers = np.concatenate(
        [state - loads[:, LEFT] - loads[:, RIGHT], loads[:, LEFT], loads[:, RIGHT]], 1
    )
    shares: Floats = containers / int(state.sum())
    return shares


@lean_kernel
def complexity(load: Counts) -> int:
    """The labels present on the left, plus those present on the right."""
    present = 0
    for label in range(len(LABELS)):
        present += int(load[LEFT, label] > 0) + int(load[RIGHT, label] > 0)
    return present


@kernel
def complexities(loads: Counts) -> Ints:
    return np.array([complexity(load) for load in loads])


@lean_kernel
def asymmetry(load: Counts) -> int:
    """The labels present on just one pan."""
    lopsided = 0
    for label in range(len(LABELS)):
        lopsided += (load[LEFT, label] > 0) != (load[RIGHT, label] > 0)
    return lopsided


def describe(load: list[list[int]]) -> str:
    """A weighing's name, such as `2HN+1LN v 3N`."""
    return " v ".join(
        "+".join(f"{count}{label}" for count, label in zip(pan, LABELS, strict=True) if count) for pan in load
    )
