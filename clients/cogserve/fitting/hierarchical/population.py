"""The statistical model. Every coordinate of a person is normal, around a linear function of their design.

person[d] ~ Normal(design · effects[d], spread[d])
effects[d] ~ Normal(effect_mean[d], effect_deviation[d])
spread[d] ~ HalfNormal(spread_deviation[d])
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from cogserve_api.arrays import Floats, Ints


class Population(NamedTuple):
    """Several draws have further axes in front."""

    effects: Floats  # coordinate, column of the design
    spread: Floats  # coordinate

    def means(self, design: Floats) -> Floats:
        """For each row of the design, and each coordinate."""
        return design @ self.effects.mT

    def people(self, design: Floats, random: Generator) -> Floats:
        """A new person for each row of the design."""
        means = self.means(design)
        return means + self.spread[..., None, :] * random.standard_normal(means.shape)


class Prior(NamedTuple):
    effect_mean: Floats
    effect_deviation: Floats
    spread_deviation: Floats

    def draw(self, random: Generator) -> Population:
        effects = random.normal(self.effect_mean, self.effect_deviation)
        return Population(effects, np.abs(random.normal(0, self.spread_deviation)))

    def at(self, population: Population) -> tuple[float, Floats]:
        """The log-density up to a constant, and its gradient for each coordinate's effects and spread."""
        offsets = population.effects - self.effect_mean
        gradient = np.empty((len(self.effect_mean), self.effect_mean.shape[1] + 1))
        gradient[:, :-1] = -offsets / self.effect_deviation**2
        gradient[:, -1] = -population.spread / self.spread_deviation**2
        return float(np.vdot(offsets, gradient[:, :-1]) + population.spread @ gradient[:, -1]) / 2, gradient


class Hierarchy(NamedTuple):
    design: Floats  # person, column
    prior: Prior
    log_likelihood: Callable[[Ints, Floats], Floats]
    """Given a person's number and their coordinates in each row."""
    start_width: Floats  # for each coordinate, the share of its prior that chains start in
    rough: bool = False  # whether it is simulated, and so moves in small steps
