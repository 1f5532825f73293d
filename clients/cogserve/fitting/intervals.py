"""Profile-likelihood intervals, which hold up at a bound and along a ridge, where standard errors do not."""

from typing import NamedTuple

import numpy as np

from cogserve.fitting.search import Points, Surface, descend
from cogserve_api.arrays import Bools, Floats

DROP = 1.9207294103470620
"""Half the 95% point of chi-squared with one degree of freedom."""


FLAT = 0.01
"""A parameter is not identified if its whole range changes the log-likelihood by less than this."""

_ACROSS_THE_RANGE = np.linspace(0, 1, 7)


class Profile(NamedTuple):
    low: Floats  # coordinates, with a row for each problem
    high: Floats
    better: Floats  # the best point that was met on the way, which may beat the search's
    flat: Bools  # for each coordinate, whether the others could make up for any value of it


def profile(surface: Surface, found: Points) -> Profile:
    """Push each coordinate towards each bound, refitting the others, until the cost has risen by `DROP`."""
    problems, _, dimensions = found.at.shape
    problem, axis, bound = (part.ravel() for part in np.indices((problems, dimensions, 2)))
    every, floor = np.arange(len(problem)), found.cost[problem, 0]
    # Start from the outermost of the optima that are good enough, so that an interval spans them all.
    distance = np.abs(found.at[problem, :, axis] - bound[:, None])
    nearest = np.where(found.cost[problem] <= floor[:, None] + DROP, distance, np.inf).argmin(axis=1)
    inside = found.at[problem, nearest]
    inner, inner_rise = inside[every, axis], _scaled_rise(found.cost[problem, nearest] - floor)
    outer, outer_rise = bound.astype(np.float64), np.full(len(problem), np.nan)
    edge, stride = inner.copy(), np.full(len(problem), 0.08)
    best, best_cost = found.at[problem, 0], floor.copy()

    rows, highest = every, found.cost[problem, nearest]
    for _ in range(12):
        bracketed = ~np.isnan(outer_rise[rows])
        onward = inner[rows] + np.clip(outer[rows] - inner[rows], -stride[rows], stride[rows])
        share = np.clip((1 - inner_rise[rows]) / (outer_rise[rows] - inner_rise[rows]), 0.15, 0.85)
        tried = np.where(bracketed, inner[rows] + share * (outer[rows] - inner[rows]), onward)
        held = np.eye(dimensions, dtype=bool)[axis[rows]]
        # Coordinates at a bound have no slope, so they start a little way in.
        start = np.where(held, tried[:, None], np.clip(inside[rows], 0.01, 0.99))
        at, cost = descend(surface, problem[rows], start, 15, held, tolerance=3e-3)
        rise, highest[rows] = _scaled_rise(cost - floor[rows]), np.maximum(highest[rows], cost)
        within, improved = rise <= 1, cost < best_cost[rows]
        best[rows[improved]], best_cost[rows[improved]] = at[improved], cost[improved]
        kept, lost = rows[within], rows[~within]
        inside[kept], inner[kept], inner_rise[kept] = at[within], tried[within], rise[within]
        outer[lost], outer_rise[lost] = tried[~within], rise[~within]
        stride[kept] *= 2
        share = np.nan_to_num((1 - inner_rise[rows]) / (outer_rise[rows] - inner_rise[rows]))
        edge[rows] = inner[rows] + share * (outer[rows] - inner[rows])
        close = (np.abs(rise - 1) < 0.03) & ~np.isnan(outer_rise[rows])
        rows = rows[~(close | (np.abs(outer[rows] - inner[rows]) < 0.002))]
        if not len(rows):
            break
    edges = edge.reshape(problems, dimensions, 2)
    winner = best_cost.reshape(problems, -1).argmin(axis=1)
    better = best.reshape(problems, -1, dimensions)[np.arange(problems), winner]
    flat = (highest - floor < FLAT) & (np.abs(edge - bound) < 0.002)
    return Profile(edges[..., 0], edges[..., 1], better, flat.reshape(edges.shape).all(axis=2))


def makes_no_difference(surface: Surface, best: Floats) -> Bools:
    """For each problem and coordinate, whether the cost is the same for all its values, the others held."""
    problem, axis, place = (part.ravel() for part in np.indices((*best.shape, len(_ACROSS_THE_RANGE))))
    points = best[problem]
    points[np.arange(len(points)), axis] = _ACROSS_THE_RANGE[place]
    costs = surface.cost(problem, points).reshape(*best.shape, -1)
    at_best = surface.cost(np.arange(len(best)), best)
    return np.asarray((np.abs(costs - at_best[:, None, None]) < FLAT).all(axis=2))


def _scaled_rise(rise: Floats) -> Floats:
    """About linear in the distance from the optimum, and 1 at the interval's edge."""
    return np.sqrt(np.maximum(rise, 0) / DROP)
