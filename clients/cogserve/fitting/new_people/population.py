"""The population that best accounts for some people, by expectation-maximisation (Huys et al. 2011).

It gives one estimate in a small part of the time that sampling takes.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from cogserve.fitting.new_people.crowd import Crowd, Gaussians, Population
from cogserve_api.arrays import Floats

_SETTLING_ROUNDS, _ROUNDS, _AVERAGED_ROUNDS, _ROUNDS_FOR_A_PERSON = 4, 24, 8, 16
_DRAWS, _SHARE_FROM_POPULATION = 32, 0.25
_FIRST_SPREAD, _IMAGINED_PEOPLE = 0.55, 1
"""With few people, the population leans towards where it started as if so many more stood there."""
_UNCORRELATED = 1
"""Correlations shrink as if, for each parameter, so many more people showed none."""

LIKELIHOODS = _ROUNDS * (_DRAWS + 15)
"""Roughly how many it asks for, for each person."""


class _Posteriors:
    """A crowd's posteriors, as weighted draws. They are seldom quite Gaussian.

    Each person keeps one draw from round to round, which makes so few unbiased in the long run (iterated
    importance resampling). Nobody shares a draw, or its error would not average out over people.
    """

    def __init__(self, crowd: Crowd, population: Population, random: np.random.Generator) -> None:
        self.crowd, self.random = crowd, random
        self.gaussians = Gaussians.like(population, crowd.size)
        for _ in range(_SETTLING_ROUNDS):
            self.gaussians = crowd.improved(self.gaussians, population)
        self.kept = self.gaussians.mode

    def moments(self, population: Population) -> tuple[Floats, Floats]:
        """One round's estimate of each person's mean, and of the mean of their outer product."""
        gaussians = self.gaussians = self.crowd.improved(self.gaussians, population)
        normals = self.random.standard_normal((_DRAWS, *self.kept.shape))
        far = self.random.random((_DRAWS, len(self.kept), 1)) < _SHARE_FROM_POPULATION
        points = np.vstack([self.kept[None], np.where(far, population.at(normals), gaussians.at(normals))])
        prior = population.log_density(points)
        drawn_from = np.logaddexp(
            np.log(_SHARE_FROM_POPULATION) + prior,
            np.log1p(-_SHARE_FROM_POPULATION) + gaussians.log_density(points),
        )
        log_weights = prior + self.crowd.by_person(points) - drawn_from
        chosen = (log_weights + self.random.gumbel(size=log_weights.shape)).argmax(axis=0)
        self.kept = points[chosen, np.arange(len(chosen))]
        weighted = softmax(log_weights, axis=0)[..., None] * points
        return weighted.sum(axis=0), weighted.transpose(1, 2, 0) @ points.transpose(1, 0, 2)


def learn_population(crowds: Sequence[Crowd], start: Floats, seed: int) -> Population:
    first = population = Population(start, _FIRST_SPREAD**2 * np.eye(len(start)))
    random, rounds = np.random.default_rng(seed), []
    posteriors = [_Posteriors(crowd, first, random) for crowd in crowds]
    for _ in range(_ROUNDS):
        means, products = map(
            np.concatenate, zip(*(own.moments(population) for own in posteriors), strict=True)
        )
        rounds.append(population := _matching(means, products, first))
    return Population(*(np.mean(each, axis=0) for each in zip(*rounds[-_AVERAGED_ROUNDS:], strict=True)))


def posteriors_under(population: Population, crowd: Crowd, seed: int) -> tuple[Floats, Floats]:
    """Each person's mean and variance."""
    posteriors = _Posteriors(crowd, population, np.random.default_rng(seed))
    rounds = [posteriors.moments(population) for _ in range(_ROUNDS_FOR_A_PERSON)]
    means, products = (np.mean(each, axis=0) for each in zip(*rounds, strict=True))
    return means, (products.diagonal(axis1=1, axis2=2) - means**2).clip(0)


def _matching(means: Floats, products: Floats, first: Population) -> Population:
    """The population with the same mean and covariance as people's posteriors."""
    count, imagined = len(means) + _IMAGINED_PEOPLE, first.covariance + np.outer(first.centre, first.centre)
    centre = (means.sum(axis=0) + _IMAGINED_PEOPLE * first.centre) / count
    covariance = (products.sum(axis=0) + _IMAGINED_PEOPLE * imagined) / count - np.outer(centre, centre)
    trust = count / (count + _UNCORRELATED * len(centre))
    return Population(centre, trust * covariance + (1 - trust) * np.diag(covariance.diagonal()))
