"""Each person's peaks, found by descents from many places. A pool would seldom hit a narrow, distant one."""

import numpy as np
from numpy.random import Generator

from cogserve.fitting.hierarchical.mixture import Mixture, from_scatter, shares
from cogserve.fitting.hierarchical.population import Hierarchy, Population
from cogserve.fitting.search import Surface, descend
from cogserve.fitting.space import folded
from cogserve_api.arrays import Floats, Ints

_STARTS_TIMES_COORDINATES = 40
"""A descent costs more with each coordinate, so a larger model gets fewer of them."""
_STEPS, _TOLERANCE = 15, 0.02
_WIDER = 2.5
"""Peaks are sought under a population that is this many times as wide as the current one."""
_REACH, _SPAN = 5, 0.1
"""On the normal scale: how far from 0 a descent may go, and the step over which a curvature is taken."""


def find_peaks(model: Hierarchy, population: Population, random: Generator) -> Mixture:
    """A component for each descent, with the curvature at its end."""
    means, spread = population.means(model.design), _WIDER * population.spread
    (people, size), starts = means.shape, int(np.clip(_STARTS_TIMES_COORDINATES // len(spread), 2, 8))
    person = np.arange(people).repeat(starts)

    def cost(who: Ints, points: Floats) -> Floats:
        return np.asarray(
            (((points - means[who]) / spread) ** 2).sum(axis=1) / 2 - model.log_likelihood(who, points)
        )

    def from_cube(places: Floats) -> Floats:
        return _REACH * (2 * folded(places) - 1)

    surface = Surface(lambda who, places: cost(who, from_cube(places)), size, model.rough)
    first = (random.normal(means[person], spread) / _REACH + 1) / 2
    ends, lowest = descend(surface, person, first, _STEPS, tolerance=_TOLERANCE)
    ends, steps = from_cube(ends), _SPAN * np.eye(size)

    ahead, behind = (np.column_stack([cost(person, ends + way * step) for step in steps]) for way in (1, -1))
    curvature = np.zeros((len(ends), size, size))
    for row in range(size):
        curvature[:, row, row] = ahead[:, row] + behind[:, row] - 2 * lowest
        for column in range(row):
            both = cost(person, ends + steps[row] + steps[column])
            curvature[:, row, column] = both - ahead[:, row] - ahead[:, column] + lowest
    # In units of the spread, no direction is taken to be flatter than the population itself.
    sharpness, axes = np.linalg.eigh(curvature * np.outer(spread, spread) / _SPAN**2)
    axes *= spread[:, None] / np.sqrt(sharpness.clip(1, 1e8))[:, None]
    share = shares(-lowest.reshape(people, starts) / 4)[0]
    scatter = (axes @ axes.mT).reshape(people, starts, size, size)
    return from_scatter(share, ends.reshape(people, starts, size, 1), scatter, population.spread)
