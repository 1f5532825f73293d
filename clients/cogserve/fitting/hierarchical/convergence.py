"""Draws, and whether they are enough. R-hat and effective sizes are ArviZ's."""

from typing import Any, NamedTuple

import numpy as np

from cogserve.fitting.hierarchical.population import Population
from cogserve.fitting.hierarchical.study import Study
from cogserve_api.arrays import AnyArray, Floats
from cogserve_specs.hierarchical import Sampling

MOST_RHAT, MOST_PERSON_RHAT = 1.01, 1.05
"""People are many and have fewer draws, so that some would pass the first by chance alone."""


def _arviz() -> Any:
    """It takes half a second to import, and a separate fit or a stored one has no use for it."""
    from arviz_stats.base.array import array_stats

    return array_stats


class Draws(NamedTuple):
    """On the normal scale, by chain and then by draw. The last two have one draw for each step."""

    effects: Floats
    spread: Floats
    people: AnyArray  # person, coordinate
    log_marginal: Floats  # person

    @property
    def population(self) -> Population:
        return Population(self.effects, self.spread)


def rhat(draws: AnyArray) -> Floats:
    return np.asarray(_arviz().rhat(draws, chain_axis=0, draw_axis=1))


def ess(draws: AnyArray) -> Floats:
    return np.asarray(_arviz().ess(draws, chain_axis=0, draw_axis=1))


def tail_ess(draws: AnyArray) -> Floats:
    return np.asarray(_arviz().ess(draws, chain_axis=0, draw_axis=1, method="tail", prob=0.05))


def leave_one_out(log_marginal: Floats) -> tuple[Floats, Floats]:
    """Each person's log-likelihood under the population of the others, and Pareto's k for that estimate."""
    log_likelihood, pareto_k, _ = _arviz().loo(log_marginal, chain_axis=0, draw_axis=1)
    return np.asarray(log_likelihood), np.asarray(pareto_k)


def is_enough(worst_rhat: float, least_ess: float, worst_person_rhat: float, sampling: Sampling) -> bool:
    enough = least_ess >= sampling.effective_draws
    return bool(enough and worst_rhat < MOST_RHAT and worst_person_rhat < MOST_PERSON_RHAT)


def shortfall(study: Study, draws: Draws, sampling: Sampling) -> float | None:
    """How many times as many draws again the effective sizes ask for, or None once it has converged."""
    terms = np.dstack(list(study.terms(draws.population).values()))
    worst, least = rhat(terms).max(), min(ess(terms).min(), tail_ess(terms).min())
    people = (rhat(study.values(draws.people[:, :, each])).max() for each in range(draws.people.shape[2]))
    if is_enough(worst, least, 1, sampling) and all(
        is_enough(worst, least, each, sampling) for each in people
    ):
        return None
    return float(sampling.effective_draws / least - 1) if least > 0 else 1
