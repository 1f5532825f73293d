"""Global minimisation of many problems at once.

scipy's optimisers ask for one point at a time, which would cost a round trip each. Here every step of every
start of every problem goes into one call. No problem's path depends on the others.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy  # whose `stats` is slow to import, and is loaded on first use

from cogserve.fitting.space import folded
from cogserve_api.arrays import Bools, Floats, Ints

Cost: TypeAlias = Callable[[Ints, Floats], Floats]
"""Given a problem's number and a point in each row, the negative log-likelihood there."""

_SCREENED_PER_START = 16
_ROUNDS = ((1, 10), (0.3, 25), (0.08, 200))
"""The share of the starts that goes into each round, and its most steps."""


class Surface(NamedTuple):
    cost: Cost
    dimensions: int
    rough: bool  # a simulated likelihood moves in small steps, so its slope must be taken over a wide span


class Points(NamedTuple):
    """For each problem, some points with their costs, the best first."""

    at: Floats
    cost: Floats


def minimise(surface: Surface, problems: int, effort: float, seed: int) -> Points:
    """Screen the whole space, descend a little from many places, and finish the better descents."""
    if not surface.dimensions:  # every parameter is fixed
        return Points(
            np.zeros((problems, 1, 0)), surface.cost(np.arange(problems), np.zeros((problems, 0)))[:, None]
        )
    # On a rough surface, more starts would only find luckier draws.
    starts = max(2, round(effort * surface.dimensions * (3 if surface.rough else 10)))
    count = _SCREENED_PER_START * starts
    sequence = scipy.stats.qmc.Sobol(surface.dimensions, rng=seed)
    screened = sequence.random_base2((count - 1).bit_length())[:count]
    cost = surface.cost(np.repeat(np.arange(problems), len(screened)), np.tile(screened, (problems, 1)))
    # The best of each run of points, and not the best overall, which would crowd into one basin.
    winners = cost.reshape(problems, starts, _SCREENED_PER_START).argmin(axis=2)
    at = screened[_SCREENED_PER_START * np.arange(starts) + winners]
    for share, steps in _ROUNDS:
        at = at[:, : max(2, round(share * starts))]
        problem = np.repeat(np.arange(problems), at.shape[1])
        ends, cost = descend(surface, problem, at.reshape(len(problem), -1), steps)
        cost = cost.reshape(problems, -1)
        order = np.argsort(cost, axis=1, kind="stable")
        at = np.take_along_axis(ends.reshape(at.shape), order[:, :, None], axis=1)
    return Points(at, np.take_along_axis(cost, order, axis=1))


def descend(
    surface: Surface,
    problem: Ints,
    start: Floats,
    steps: int,
    held: Bools | None = None,
    tolerance: float = 1e-6,
) -> tuple[Floats, Floats]:
    """BFGS from each row's start, leaving its `held` coordinates alone. Returns the ends and their costs."""
    moving = np.ones(start.shape, bool) if held is None else ~held
    at, cost = start.copy(), surface.cost(problem, start)
    slope = _slope(surface, problem, at, cost, moving)
    inverse = np.eye(surface.dimensions) * (0.1 / (_length(slope) + 1e-9))[:, None, None]
    rows = np.flatnonzero(slope.any(axis=1))
    stalls = np.zeros(len(at), np.int64)
    for step in range(steps):
        if not len(rows):
            break
        direction = -_times(inverse[rows], slope[rows])
        direction *= np.minimum(1, 0.25 / (_length(direction) + 1e-300))[:, None]
        move, new_cost = _backtrack(surface, problem[rows], at[rows], cost[rows], slope[rows], direction)
        stalls[rows] = np.where(cost[rows] - new_cost < tolerance, stalls[rows] + 1, 0)
        at[rows] += move
        cost[rows] = new_cost
        going = (stalls[rows] < 2) & move.any(axis=1) & (step < steps - 1)
        rows, move = rows[going], move[going]
        new_slope = _slope(surface, problem[rows], at[rows], cost[rows], moving[rows])
        inverse[rows] = _learn_curvature(inverse[rows], move, new_slope - slope[rows])
        slope[rows] = new_slope
    return folded(at), cost


def _slope(surface: Surface, problem: Ints, at: Floats, cost: Floats, moving: Bools) -> Floats:
    row, axis = np.nonzero(moving)
    span = 0.04 if surface.rough else 1e-7
    nudge = span * np.eye(surface.dimensions)[axis]
    ahead = surface.cost(problem[row], at[row] + nudge)
    slope = np.zeros_like(at)
    if surface.rough:
        slope[row, axis] = (ahead - surface.cost(problem[row], at[row] - nudge)) / (2 * span)
    else:
        slope[row, axis] = (ahead - cost[row]) / span
    return slope


def _backtrack(
    surface: Surface, problem: Ints, at: Floats, cost: Floats, slope: Floats, direction: Floats
) -> tuple[Floats, Floats]:
    """The first of ever shorter moves that goes far enough downhill (Armijo's rule), or no move."""
    move, new_cost, rows = np.zeros_like(at), cost.copy(), np.arange(len(at))
    for size in 0.3 ** np.arange(3 if surface.rough else 10):
        tried = surface.cost(problem[rows], at[rows] + size * direction[rows])
        good = tried < cost[rows] + 1e-4 * size * (slope[rows] * direction[rows]).sum(axis=1)
        move[rows[good]], new_cost[rows[good]] = size * direction[rows[good]], tried[good]
        rows = rows[~good]
        if not len(rows):
            break
    return move, new_cost


def _learn_curvature(inverse: Floats, move: Floats, change: Floats) -> Floats:
    """The BFGS update of the inverse Hessian. Where the slope steepened instead, take longer strides."""
    curvature = (move * change).sum(axis=1)
    convex = curvature > 1e-10 * _length(move) * _length(change)
    rho = (1 / np.where(convex, curvature, 1))[:, None, None]
    pulled = _times(inverse, change)
    cross = move[:, :, None] * pulled[:, None, :]
    stretch = 1 + rho * (change * pulled).sum(axis=1)[:, None, None]
    updated = inverse + rho * (
        stretch * move[:, :, None] * move[:, None, :] - cross - cross.transpose(0, 2, 1)
    )
    return np.where(convex[:, None, None], updated, 3 * inverse)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    """Summed along the last axis, where numpy's arithmetic does not depend on the number of rows."""
    product: Floats = (matrices * vectors[:, None, :]).sum(axis=2)
    return product


def _length(vectors: Floats) -> Floats:
    length: Floats = np.sqrt((vectors * vectors).sum(axis=1))
    return length
