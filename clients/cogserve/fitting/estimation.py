"""Maximum-likelihood estimates, for a cohort of people at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from cogserve.data.choice_data import ChoiceData
from cogserve.fitting.intervals import makes_no_difference, profile
from cogserve.fitting.likelihood import Likelihood
from cogserve.fitting.search import Cost, Surface, descend, minimise
from cogserve.fitting.setting import Group, values_from_task
from cogserve.fitting.space import Space
from cogserve.running.workers import report_progress
from cogserve.transport.connections import Services
from cogserve_api.arrays import Floats, Ints
from cogserve_specs.fit import Estimation

POOLED = "everybody"
NOT_IDENTIFIED = "{} not identified"
TRIALS_PER_PARAMETER = 5
"""With fewer, a fit is flagged."""

_PEOPLE_AT_ONCE, _WORK_AT_ONCE = 128, 20e9
"""A larger part makes fewer calls, and a smaller one loses less to an interruption."""
_RESCORING_DRAWS, _ROWS_AT_ONCE = 8, 50_000
_SEARCH, _ROUGH_SEARCH, _PROFILE = 230, 70, 60
"""About how many likelihoods each asks for, over the square of the number of parameters."""


@dataclass(frozen=True)
class FitJob:
    group: Group
    spec: Estimation
    services: Services
    pooled: bool = False
    held_out: float = 0
    intervals: bool = True

    @property
    def space(self) -> Space:
        return Space(self.group.ranges())

    def parts(self) -> list["FitJob"]:
        """Cohorts of people. Nobody's estimates depend on who else is in theirs."""
        if self.pooled:
            return [self]
        data = self.group.data
        starts = data.person_starts()
        load = np.maximum(self.work(), _WORK_AT_ONCE // _PEOPLE_AT_ONCE)
        cohort = (load.cumsum() - 1) // _WORK_AT_ONCE
        edges = starts[np.flatnonzero(np.diff(cohort, prepend=-1, append=cohort[-1] + 1))]
        return [
            replace(self, group=self.group._replace(data=data.rows(slice(*pair)))) for pair in pairwise(edges)
        ]

    def work(self) -> Floats:
        """Roughly the nanoseconds that each person takes."""
        data, agent = self.group.data, self.group.model.agent()
        starts = data.session_starts()
        replays = agent.scoring_work(np.diff(starts).astype(np.float64), len(data.labels), self.spec.draws)
        return np.asarray(np.bincount(data.person_numbers()[starts[:-1]], self.evaluations() * replays))

    def evaluations(self) -> float:
        """Roughly how many likelihoods it takes for one person."""
        searches = self.spec.effort * (2 if self.held_out else 1)
        per_search = _ROUGH_SEARCH if self.group.model.agent().simulated_likelihood else _SEARCH
        return 1 + len(self.space.names) ** 2 * (per_search * searches + _PROFILE * self.intervals)

    def likelihood(self, data: ChoiceData, rescoring: bool) -> Likelihood:
        """A search tunes itself to its draws, so what is reported comes from new ones, and more of them."""
        agent, key = self.group.model.agent(), 2 * self.spec.seed + rescoring
        draws = self.spec.draws * (_RESCORING_DRAWS if rescoring else 1)
        return Likelihood(self.services[agent.service], agent, data.task_info(), data, key, draws)

    def rehearse(self) -> None:
        """Score one trial, so that whatever a service refuses shows at once."""
        with _surface(self, self.group.data.rows(slice(1))) as surface:
            surface.cost(np.zeros(2, np.int64), np.repeat([[0.0], [1.0]], surface.dimensions, axis=1))


class Estimates(NamedTuple):
    fits: pd.DataFrame  # a row for each participant
    parameters: pd.DataFrame  # a row for each participant and parameter


def estimate(job: FitJob) -> Estimates:
    (model, _, data), space = job.group, job.space
    people = np.array([POOLED]) if job.pooled else data.trials.participant.unique()
    everyone, count = np.arange(len(people)), _progress_counter(job.evaluations() * len(people))
    with _surface(job, data, count) as surface:
        found = minimise(surface, len(people), job.spec.effort, job.spec.seed)
        best, low, high = found.at[:, 0], *np.full((2, len(people), len(space.names)), np.nan)
        flat = np.zeros(best.shape, np.bool_)
        if job.intervals and space.names:
            low, high, better, flat = profile(surface, found)
            best = descend(surface, everyone, better, 200)[0]
        unidentified = flat | makes_no_difference(surface, best) if space.names else flat

    def per_person(values: Floats) -> Floats:
        return np.bincount(data.person_numbers() * (not job.pooled), values, len(people)).astype(np.float64)

    nll, chance, free = _nll(job, data, best), data.chance_nll(), len(space.names)
    trials = per_person(data.is_free().astype(np.float64)).astype(np.int64)
    fits = pd.DataFrame({"participant": people, "model": model.title, "nll": nll})
    fits["bic"] = 2 * nll + free * np.log(np.maximum(trials, 1))
    fits[space.names] = values = space.values(best)
    fits = fits.assign(
        **values_from_task(model),
        aic=2 * nll + 2 * free,
        free_parameters=free,
        trials=trials,
        chance_nll=per_person(chance),
    )
    if job.held_out:
        by_person = data.trials.groupby("participant", sort=False).action
        trials_left = by_person.cumcount(ascending=False)
        held = (trials_left < np.floor(by_person.transform("size") * job.held_out)).to_numpy()
        earlier = data.rows(~held)
        with _surface(job, earlier, count) as surface:
            trained = minimise(surface, len(people), job.spec.effort, job.spec.seed).at[:, 0]
        fits["held_out_nll"] = _nll(job, data, trained) - _nll(job, earlier, trained)
        fits["held_out_chance_nll"] = per_person(chance * held)

    at_bound = (np.abs(space.share(best) - 0.5) > 0.499) & ~unidentified
    lowest, highest = np.tile(space.low, (len(people), 1)), np.tile(space.high, (len(people), 1))
    parameters = pd.DataFrame(
        {
            "participant": np.repeat(people, free),
            "model": model.title,
            "parameter": np.tile(np.array(space.names, str), len(people)),
            "estimate": values.ravel(),
            "low": np.where(unidentified, lowest, np.minimum(space.values(low), values)).ravel(),
            "high": np.where(unidentified, highest, np.maximum(space.values(high), values)).ravel(),
            "at_bound": at_bound.ravel(),
            "identified": ~unidentified.ravel(),
            "lower_bound": lowest.ravel(),
            "upper_bound": highest.ravel(),
        }
    )
    varied = data.trials.groupby(data.person_numbers() * (not job.pooled)).action.nunique().to_numpy() > 1
    warnings = {
        "too few trials": trials < TRIALS_PER_PARAMETER * free,
        "always chose one option": ~varied,
        "no better than chance": (fits.aic >= 2 * fits.chance_nll).to_numpy(),
        **{f"{name} at a bound": at_bound[:, column] for column, name in enumerate(space.names)},
        **{NOT_IDENTIFIED.format(name): unidentified[:, column] for column, name in enumerate(space.names)},
    }
    fits["flags"] = ["; ".join(flag for flag, raised in warnings.items() if raised[row]) for row in everyone]
    return Estimates(fits, parameters)


def _progress_counter(expected: float) -> Callable[[int], None]:
    done = 0

    def count(likelihoods: int) -> None:
        nonlocal done
        done += likelihoods
        report_progress(min(done / expected, 0.95))

    return count


def _nll(job: FitJob, data: ChoiceData, points: Floats) -> Floats:
    with _surface(job, data, rescoring=True) as surface:
        return surface.cost(np.arange(len(points)), points)


@contextmanager
def _surface(
    job: FitJob, data: ChoiceData, count: Callable[[int], None] = lambda _: None, rescoring: bool = False
) -> Iterator[Surface]:
    agent, space = job.group.model.agent(), job.space
    with ExitStack() as opened:

        def upload(rows: ChoiceData) -> Cost:
            likelihood = opened.enter_context(job.likelihood(rows, rescoring))
            return lambda person, points: likelihood.nll(
                person, dict(zip(space.names, space.values(points).T, strict=True))
            )

        if job.pooled:
            cost = _summed([(upload(own), own.trials.participant.nunique()) for own in data.by_design()])
        else:
            cost = upload(data)

        def counted(person: Ints, points: Floats) -> Floats:
            count(len(person))
            return cost(person, points)

        yield Surface(counted, len(space.names), agent.simulated_likelihood)


def _summed(groups: list[tuple[Cost, int]]) -> Cost:
    """One problem, from each group's cost and its number of people."""

    def total(points: Floats) -> Floats:
        each = (
            cost(np.tile(np.arange(people), len(points)), points.repeat(people, axis=0)).reshape(-1, people)
            for cost, people in groups
        )
        return np.asarray(sum(own.sum(axis=1) for own in each))

    step = max(1, _ROWS_AT_ONCE // max(people for _, people in groups))
    return lambda _, points: np.concatenate(
        [np.zeros(0), *(total(points[first : first + step]) for first in range(0, len(points), step))]
    )
