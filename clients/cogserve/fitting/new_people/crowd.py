"""Some people's likelihoods as functions on the normal scale, and a Gaussian around each one's posterior."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import ndtri

from cogserve.data.choice_data import ChoiceData
from cogserve.fitting.estimation import FitJob
from cogserve.fitting.hierarchical.scale import Scale
from cogserve.fitting.likelihood import Likelihood
from cogserve_api.arrays import Floats, Ints

_STRIDES = np.array([0, 0.05, 0.25, 1, 2.5])
"""Multiples of a Newton step that are tried. Each person takes the best."""


class Population(NamedTuple):
    """A normal distribution of people."""

    centre: Floats
    covariance: Floats

    @property
    def spread(self) -> Floats:
        return np.sqrt(self.covariance.diagonal())

    def at(self, normals: Floats) -> Floats:
        return np.asarray(self.centre + normals @ np.linalg.cholesky(self.covariance).T)

    def log_density(self, points: Floats) -> Floats:
        """Short of a constant."""
        root = np.linalg.cholesky(self.covariance)
        normals = (points - self.centre) @ np.linalg.inv(root).T
        return np.asarray(-0.5 * (normals**2).sum(axis=-1) - np.log(root.diagonal()).sum())


class Gaussians(NamedTuple):
    """One for each person."""

    mode: Floats
    covariance: Floats

    @classmethod
    def like(cls, population: Population, people: int) -> "Gaussians":
        return cls(np.tile(population.centre, (people, 1)), np.tile(population.covariance, (people, 1, 1)))

    def at(self, normals: Floats) -> Floats:
        """The normals and the points are by draw and person. People may share their normals."""
        root = np.linalg.cholesky(self.covariance)
        return np.asarray(self.mode + (root @ normals.transpose(1, 2, 0)).transpose(2, 0, 1))

    def log_density(self, points: Floats) -> Floats:
        """Short of the constant that `Population.log_density` leaves out."""
        root = np.linalg.cholesky(self.covariance)
        normals = np.linalg.inv(root) @ (points - self.mode).transpose(1, 2, 0)
        return np.asarray(
            -0.5 * (normals**2).sum(axis=1).T - np.log(root.diagonal(axis1=1, axis2=2)).sum(axis=1)
        )


def even_normals(count: int, dimensions: int, seed: int) -> Floats:
    """Standard normal draws that are spread more evenly than random ones. The count is a power of 2."""
    return np.asarray(ndtri(scipy.stats.qmc.Sobol(dimensions, rng=seed).random(count).clip(1e-9, 1 - 1e-9)))


@dataclass(frozen=True)
class Crowd:
    """People with one design. Points are by draw, person and parameter."""

    likelihood: Likelihood
    scale: Scale
    starts: Ints
    nudge: float

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def by_person(self, points: Floats) -> Floats:
        """Log-likelihoods, by draw and person."""
        return -self.likelihood.nll(*self._rows_to_score(points)).reshape(len(points), -1)

    def by_trial(self, points: Floats) -> list[Floats]:
        """For each person, log-probabilities by draw and trial."""
        scores = self.likelihood.by_trial(*self._rows_to_score(points)).reshape(len(points), -1)
        return [scores[:, first:end] for first, end in pairwise(self.starts)]

    def improved(self, posteriors: Gaussians, population: Population) -> Gaussians:
        """One step of Fisher scoring: the trials' own slopes stand in for the likelihood's curvature."""
        mode, precision, size = posteriors.mode, np.linalg.inv(population.covariance), len(population.centre)
        scores = self.by_trial(mode + self.nudge * np.eye(size + 1, size, -1)[:, None])
        slopes = [(own[1:] - own[0]) / self.nudge for own in scores]
        gradient = np.array([own.sum(axis=1) for own in slopes]) - (mode - population.centre) @ precision
        # A choice that the model rules out has no usable slope.
        covariance = np.linalg.inv([own.clip(-30, 30) @ own.clip(-30, 30).T + precision for own in slopes])
        tried = mode + _STRIDES[:, None, None] * (covariance @ gradient[..., None])[..., 0]
        heights = np.vstack([[own[0].sum() for own in scores], self.by_person(tried[1:])])
        best = (heights + population.log_density(tried)).argmax(axis=0)
        return Gaussians(tried[best, np.arange(self.size)], covariance)

    def _rows_to_score(self, points: Floats) -> tuple[Ints, dict[str, Floats]]:
        values = np.broadcast_to(self.scale.values(points), (len(points), self.size, points.shape[2]))
        columns = {name: values[..., place].ravel() for place, name in enumerate(self.scale.names)}
        return np.tile(np.arange(self.size), len(points)), columns


@contextmanager
def crowd_of(job: FitJob, data: ChoiceData) -> Iterator[Crowd]:
    is_rough = job.group.model.agent().simulated_likelihood  # which moves in small steps
    nudge = 0.15 if is_rough else 1e-5
    with job.likelihood(data, rescoring=False) as likelihood:
        yield Crowd(likelihood, Scale(job.group.ranges()), data.person_starts(), nudge)
