"""What chains learn as they go, and the tuning that follows from it."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag
from scipy.special import ndtri

from cogserve.fitting.hierarchical import glide, mixture
from cogserve.fitting.hierarchical.hamiltonian import Leaps
from cogserve.fitting.hierarchical.population import Population, Prior
from cogserve.fitting.hierarchical.sampler import Info, Tuning
from cogserve_api.arrays import AnyArray, Floats

POINTS = 512
"""How many points a chain remembers of each person."""

_USUAL_WASTE, _MOST_GROWTH = 5.5, 3
"""Pools grow where it takes more candidates than that to be worth one."""
_LITTLE_WASTE, _FEWEST_CANDIDATES = 3, 16
"""They shrink where it takes fewer than that."""
_STUCK = 0.3
"""A person who stays put in this share of the steps also walks."""
_GLIDE_ACCEPTANCE, _GLIDE_LENGTH, _MOST_GLIDE_LEAPS = 0.8, 1.9, 4
_DRAG_ACCEPTANCE, _DRAG_LENGTH, _MOST_DRAG_LEAPS = 0.7, 3, 10
_LEAST_DRAG_CHANCE = 0.02
_MOST_COMPONENTS, _WORTH_PER_COORDINATE = 5, 8
_SCOUTS, _WIDER = 0.15, 1.6
"""This share of the points is where people would be in a population so many times as wide.

A chain visits such populations now and then, and needs candidates there too.
"""


class Experience(NamedTuple):
    steps: float
    points: AnyArray  # person, the coordinates and then the deviations from the population, point
    worth: Floats  # person: in independent points
    waste: Floats  # person: how many candidates are worth one
    variance: Floats  # coordinate: between people
    uncertainty: Floats  # coordinate: the variance of a person's posterior
    glide_stride: float
    glide_distance: Floats  # its mean square, for each part of a position
    drag_stride: float
    drag_information: Floats  # the mean outer product of people's gradients


def guess(design: Floats, population: Population, random: Generator) -> Experience:
    """Before any likelihood is known."""
    (people, _), size = design.shape, len(population.spread)
    deviations = random.standard_normal((people, size, POINTS))
    points = population.means(design)[..., None] + population.spread[:, None] * deviations
    variance, position = population.spread**2, glide.position_of(population)
    return Experience(
        steps=0,
        points=np.hstack([points, deviations]),
        worth=np.ones(people),
        waste=np.ones(people),
        variance=variance,
        uncertainty=variance / 2,
        glide_stride=0.5,
        glide_distance=np.ones(position.shape),
        drag_stride=0.5,
        drag_information=100 * people * np.eye(position.size),
    )


def learn(
    design: Floats, before: Experience, infos: Sequence[Info], random: Generator, exploring: bool = False
) -> Experience:
    """From steps that `before` tuned. A chain that is `exploring` may not have found its people yet."""
    lasts, size = [info.populations[-1] for info in infos], len(before.variance)
    points = np.dstack([info.points for info in infos])
    deviations = np.dstack(
        [
            (info.points - last.means(design)[..., None]) / last.spread[:, None]
            for info, last in zip(infos, lasts, strict=True)
        ]
    )
    logs = np.hstack([info.log_weight for info in infos]) - (deviations**2).sum(axis=1) / (2 * _WIDER**2)
    logs[:, :: infos[0].weights.shape[1]] = -1e300  # where people already were
    scouting = _flattened(logs, worth=3 * size)
    weights = scouting if exploring else np.hstack([info.weights for info in infos]) / len(infos)

    def offsets(values: Floats) -> Floats:
        return np.asarray(values - values @ weights[..., None])

    uncertainty = (offsets(points) ** 2 @ weights[..., None]).mean(axis=(0, 2))
    if not exploring:
        # The population's error is least if points are offered by how much they bear on it, and so in tails.
        bearing = np.sqrt((offsets(deviations) ** 2 + offsets(deviations**2) ** 2 / 2).sum(axis=1))
        wanted = weights**0.7 * (bearing + 1e-9)  # the power keeps a few lucky points from taking over
        weights = (1 - _SCOUTS) * wanted / wanted.sum(axis=1, keepdims=True) + _SCOUTS * scouting
    evenly = (random.permutation(POINTS) + random.random((len(design), 1))) / POINTS
    kept = np.take_along_axis(
        np.hstack([points, deviations]), mixture.picks(weights, evenly)[:, None], axis=2
    )

    drags = [info.drag for info in infos if info.drag]
    return Experience(
        steps=len(infos),
        points=kept.astype(np.float32),
        worth=1 / (weights**2).sum(axis=1),
        waste=np.mean([info.weights[:, 0] * info.weights.shape[1] for info in infos], axis=0),
        variance=np.mean([last.spread**2 for last in lasts], axis=0),
        uncertainty=uncertainty,
        glide_stride=_stride(
            before.glide_stride, [info.glide_acceptance for info in infos], _GLIDE_ACCEPTANCE
        ),
        glide_distance=np.mean([info.glide_distance**2 for info in infos], axis=0),
        drag_stride=_stride(before.drag_stride, [each.acceptance for each in drags], _DRAG_ACCEPTANCE),
        drag_information=np.mean([each.information for each in drags] or [before.drag_information], axis=0),
    )


def merged(parts: Sequence[Experience], points: int, random: Generator) -> Experience:
    """Each part counts by its steps."""
    steps = np.array([part.steps for part in parts])
    taken = np.diff(np.round(points * steps.cumsum() / steps.sum()), prepend=0).astype(int)
    kept = np.dstack([part.points[..., :count] for part, count in zip(parts, taken, strict=True)])
    # The fields after `worth` are averaged.
    means: list[Any] = [
        np.average(field, axis=0, weights=steps) for field in list(zip(*parts, strict=True))[3:]
    ]
    worth = np.sum([part.worth for part in parts], axis=0)
    return Experience(steps.sum(), kept[..., random.permutation(kept.shape[2])], worth, *means)


def faded(experience: Experience) -> Experience:
    """Earlier steps were tuned worse, and so count for less."""
    return experience._replace(steps=experience.steps / 2, worth=experience.worth / 2)


def tune(
    design: Floats, prior: Prior, experience: Experience, candidates: int, warming_up: bool = False
) -> Tuning:
    size, variance = len(experience.variance), experience.variance
    curvature = experience.drag_information.diagonal()[:: design.shape[1] + 1] / len(design)
    held = np.zeros(size, np.bool_)
    if not warming_up:
        held = curvature < 1 / variance
        waste = float(np.median(experience.waste))
        growth = min(waste / _LITTLE_WASTE, max(waste / _USUAL_WASTE, 1), _MOST_GROWTH)
        candidates = max(int(candidates * growth), min(candidates, _FEWEST_CANDIDATES))
    points = experience.points[:, np.arange(size) + size * held]
    worth = 1 / (1 / experience.worth + 1 / points.shape[2])
    components = int(np.clip(np.median(worth) / (_WORTH_PER_COORDINATE * size), 1, _MOST_COMPONENTS))

    # What people of this reliability would tell about the effects and the spread, if all were normal.
    reliability = 1 - experience.uncertainty / variance
    told = zip(reliability.clip(0.25), variance, prior.effect_deviation, strict=True)
    blocks = [
        (design.T @ design * share / between + np.diag(deviation**-2), 2 * len(design) * share**2 + 1)
        for share, between, deviation in told
    ]
    glide_root = _covariance_root(block_diag(*chain(*blocks))) * ~held.repeat(design.shape[1] + 1)
    prior_precision = np.column_stack([prior.effect_deviation, prior.spread_deviation]).ravel() ** -2
    drag_root = _covariance_root(experience.drag_information + np.diag(prior_precision))
    return Tuning(
        proposal=mixture.fit(points, worth, components),
        candidates=candidates,
        held=held,
        walkers=np.flatnonzero(experience.waste > _STUCK * candidates),
        glide=_leaps(glide_root, experience.glide_stride, _GLIDE_LENGTH, _MOST_GLIDE_LEAPS),
        drag=_leaps(drag_root, experience.drag_stride, _DRAG_LENGTH, _MOST_DRAG_LEAPS),
        drag_chance=1,
    )


def drag_chance(experience: Experience, draws: Population) -> float:
    """Drags cost as much as pools, so they are rare while a step's glides cross most of the posterior."""
    variance = glide.position_of(draws).var(axis=(0, 1))
    steps_to_cross = (2 * variance / (experience.glide_distance + 1e-12)).max()
    return float(np.clip((steps_to_cross - 1.6) / 2, _LEAST_DRAG_CHANCE, 1))


def _covariance_root(precision: Floats) -> Floats:
    """The square root of the inverse of a precision matrix."""
    sizes, axes = np.linalg.eigh(precision)
    return np.asarray(axes / np.sqrt(sizes.clip(1e-3)) @ axes.T)


def _leaps(root: Floats, stride: float, length: float, most: int) -> Leaps:
    return Leaps(root, float(stride), min(round(length / float(stride)), most))


def _flattened(logs: Floats, worth: float) -> Floats:
    """Each row's shares, to a power that leaves them worth so many points, or a quarter of them all."""
    flat = mixture.shares(logs)[0]
    for power in 0.7 ** np.arange(1, 24):
        steep = 1 / (flat**2).sum(axis=1) < min(worth, logs.shape[1] / 4)
        if not steep.any():
            break
        flat[steep] = mixture.shares(power * logs[steep])[0]
    return flat


def _stride(stride: float, acceptances: list[float], target: float) -> float:
    """The stride that would meet the target on a normal. Few tries change little."""
    rate = np.clip((sum(acceptances) + target / 2) / (len(acceptances) + 1 / 2), 0.02, 0.98)
    return float(min(1, stride * np.sqrt(ndtri(target / 2) / ndtri(rate / 2))))
