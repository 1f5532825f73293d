"""Each choice's probability given the person's earlier trials, averaged over what they leave open.

Draws from the population, weighted by the trials so far, give that exactly while enough of them carry weight.
With many parameters or trials few do, and draws from a Gaussian around the posterior join in. That is fitted
anew at fixed trials, to the earlier ones only. Either way a trial's options have probabilities that sum to 1.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import logsumexp

from cogserve.data.choice_data import ChoiceData
from cogserve.fitting.estimation import FitJob
from cogserve.fitting.new_people.crowd import Gaussians, Population, crowd_of, even_normals
from cogserve.tasks.checks import places_in
from cogserve_api.arrays import Floats

_POPULATION_DRAWS, _GAUSSIAN_DRAWS, _STEPS = 1024, 256, 4
_TRIALS_FOR_THE_POPULATION, TRIALS_AT_ONCE = 252, 8000
_ENOUGH_DRAWS = 5
"""With this effective number of population draws the Gaussian has a quarter of the say; with none, half."""

LIKELIHOODS = _POPULATION_DRAWS + 3 * _GAUSSIAN_DRAWS
"""Roughly how many a forecast asks for, for each person."""


def forecast(job: FitJob, data: ChoiceData, population: Population) -> Floats:
    """Log-probabilities, for people with one design."""
    return np.concatenate([_forecast(job, people, population) for people in data.in_parts(TRIALS_AT_ONCE)])


def _stretches(trials: int) -> Iterator[tuple[int, int]]:
    """The first trial and the end of each. A stretch has as many trials as all before it, and four more."""
    first = 0
    while first < trials:
        yield first, (first := 2 * first + 4)


def _forecast(job: FitJob, data: ChoiceData, population: Population) -> Floats:
    place, starts, size = places_in(data.person_numbers()), data.person_starts(), len(population.centre)
    draws = population.at(even_normals(_POPULATION_DRAWS, size, job.spec.seed))
    with crowd_of(job, data.rows(place <= _TRIALS_FOR_THE_POPULATION)) as crowd:
        paths = [np.pad(own.cumsum(axis=1), [(0, 0), (1, 0)]) for own in crowd.by_trial(draws[:, None])]
    posteriors, found = Gaussians.like(population, crowd.size), np.empty(len(place))
    normals = even_normals(_GAUSSIAN_DRAWS, size, job.spec.seed + 1)
    for first, end in _stretches(place.max()):
        if first:
            with crowd_of(job, data.rows(place <= first)) as crowd:
                for _ in range(_STEPS):
                    posteriors = crowd.improved(posteriors, population)
        with crowd_of(job, data.rows(place <= end)) as crowd:
            scores = crowd.by_trial(posteriors.at(normals[:, None]))
        for start, own, path in zip(starts, scores, paths, strict=False):
            if own.shape[1] > first:
                so_far = logsumexp(own[:, first:].cumsum(axis=1), axis=0) - np.log(len(own))
                if end <= _TRIALS_FOR_THE_POPULATION:
                    so_far = _with_population(so_far, path[:, first : end + 1])
                found[start + first : start + own.shape[1]] = np.diff(so_far, prepend=0)
    return found


def _with_population(by_gaussian: Floats, paths: Floats) -> Floats:
    """The log-probability of a stretch's choices up to each. `paths` begin with the trial before it."""
    totals = logsumexp(paths, axis=0)
    effective = 1 / np.exp(2 * (paths[:, 0] - totals[0])).sum()
    say = 0.5 / (1 + (effective / _ENOUGH_DRAWS) ** 2)
    return np.asarray(np.logaddexp(np.log(say) + by_gaussian, np.log1p(-say) + totals[1:] - totals[0]))
