"""Maximum-likelihood estimates, for a cohort of people at a time."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from cogserve.connections import Services
from cogserve.data.choice_data import ChoiceData
from cogserve.fitting.intervals import profile
from cogserve.fitting.likelihood import Likelihood
from cogserve.fitting.search import Surface, descend, minimise
from cogserve.fitting.setting import Setting
from cogserve.fitting.space import Space
from cogserve.workers import Workers, report_progress
from cogserve_api.arrays import Floats, Ints
from cogserve_specs.fit import Estimation, Model

POOLED = "everybody"
TRIALS_PER_PARAMETER = 5
"""With fewer, a fit is flagged."""

_PEOPLE_AT_ONCE = 48
_RESCORING_DRAWS = 8
_TRIALS_WORTH_WORKERS = 30_000


@dataclass(frozen=True)
class Job:
    model: Model
    data: ChoiceData
    setting: Setting
    spec: Estimation
    services: Services
    pooled: bool = False
    held_out: float = 0
    intervals: bool = True

    def parts(self) -> list["Job"]:
        """Cohorts of people. Nobody's estimates depend on who else is in theirs."""
        if self.pooled:
            return [self]
        size = _PEOPLE_AT_ONCE // (6 if self.model.agent().simulated_likelihood else 1)
        cohort = self.data.person_numbers() // size
        edges = np.searchsorted(cohort, np.arange(cohort[-1] + 2))
        return [replace(self, data=self.data.rows(slice(*pair))) for pair in pairwise(edges)]


class Estimates(NamedTuple):
    fits: pd.DataFrame  # a row for each participant
    parameters: pd.DataFrame  # a row for each participant and parameter


def estimate_all(jobs: Sequence[Job], workers: int | None, scheduler: str | None) -> list[Estimates]:
    if workers is None:
        large = sum(len(job.data.trials) for job in jobs) > _TRIALS_WORTH_WORKERS
        workers = min(os.cpu_count() or 1, 8) if large else 1
    pool = Workers(workers, scheduler)
    jobs[0].services.check_names(used=[job.model.agent().service for job in jobs])
    for job in jobs:  # so that whatever a service refuses shows at once
        with _surface(job, job.data.rows(slice(1))) as surface:
            surface.cost(np.zeros(2, np.int64), np.repeat([[0.0], [1.0]], surface.dimensions, axis=1))
    parts = [job.parts() for job in jobs]
    done = iter(list(pool.map(estimate, [part for group in parts for part in group], "Fitting")))
    groups = [[next(done) for _ in group] for group in parts]
    return [
        Estimates(*(pd.concat(tables, ignore_index=True) for tables in zip(*group, strict=True)))
        for group in groups
    ]


def estimate(job: Job) -> Estimates:
    data, space = job.data, Space(job.model.ranges(job.setting.payoff_size))
    people = np.array([POOLED]) if job.pooled else data.trials.participant.unique()
    everyone = np.arange(len(people))
    with _surface(job, data) as surface:
        found = minimise(surface, len(people), job.spec.effort, job.spec.seed)
        report_progress(0.4)
        best, low, high = found.at[:, 0], *np.full((2, len(people), len(space.names)), np.nan)
        if job.intervals:
            low, high, better = profile(surface, found)
            best = descend(surface, everyone, better, 200)[0]
    report_progress(0.6)

    def per_person(values: Floats) -> Floats:
        return np.bincount(data.person_numbers() * (not job.pooled), values, len(people)).astype(np.float64)

    nll, chance, free = _nll(job, data, best), data.chance_nll(), len(space.names)
    trials = per_person(np.ones(len(chance))).astype(np.int64)
    fits = pd.DataFrame({"participant": people, "model": job.model.title, "nll": nll})
    fits["bic"] = 2 * nll + free * np.log(trials)
    fits[space.names] = values = space.values(best)
    fits = fits.assign(
        aic=2 * nll + 2 * free, free_parameters=free, trials=trials, chance_nll=per_person(chance)
    )
    if job.held_out:
        by_person = data.trials.groupby("participant", sort=False).action
        trials_left = by_person.cumcount(ascending=False)
        held = (trials_left < np.floor(by_person.transform("size") * job.held_out)).to_numpy()
        earlier = data.rows(~held)
        with _surface(job, earlier) as surface:
            trained = minimise(surface, len(people), job.spec.effort, job.spec.seed).at[:, 0]
        fits["held_out_nll"] = _nll(job, data, trained) - _nll(job, earlier, trained)
        fits["held_out_chance_nll"] = per_person(chance * held)

    at_bound = np.abs(space.share(best) - 0.5) > 0.499
    parameters = pd.DataFrame(
        {
            "participant": np.repeat(people, free),
            "model": job.model.title,
            "parameter": np.tile(space.names, len(people)),
            "estimate": values.ravel(),
            "low": np.minimum(space.values(low), values).ravel(),
            "high": np.maximum(space.values(high), values).ravel(),
            "at_bound": at_bound.ravel(),
        }
    )
    varied = data.trials.groupby(data.person_numbers() * (not job.pooled)).action.nunique().to_numpy() > 1
    warnings = {
        "too few trials": trials < TRIALS_PER_PARAMETER * free,
        "always chose one option": ~varied,
        "no better than chance": (fits.aic >= 2 * fits.chance_nll).to_numpy(),
        **{f"{name} at a bound": at_bound[:, column] for column, name in enumerate(space.names)},
    }
    fits["flags"] = ["; ".join(flag for flag, raised in warnings.items() if raised[row]) for row in everyone]
    return Estimates(fits, parameters)


def _nll(job: Job, data: ChoiceData, points: Floats) -> Floats:
    """A search tunes itself to its draws, so what is reported comes from new ones, and more of them."""
    with _surface(job, data, rescoring=True) as surface:
        return surface.cost(np.arange(len(points)), points)


@contextmanager
def _surface(job: Job, data: ChoiceData, rescoring: bool = False) -> Iterator[Surface]:
    agent, space = job.model.agent(), Space(job.model.ranges(job.setting.payoff_size))
    key, draws = 2 * job.spec.seed + rescoring, job.spec.draws * (_RESCORING_DRAWS if rescoring else 1)
    everyone = np.arange(data.person_numbers()[-1] + 1)
    with Likelihood(job.services[agent.service], agent, job.setting.task, data, key, draws) as likelihood:

        def each(person: Ints, points: Floats) -> Floats:
            return likelihood.nll(person, dict(zip(space.names, space.values(points).T, strict=True)))

        def together(_: Ints, points: Floats) -> Floats:
            return np.array([each(everyone, np.tile(point, (len(everyone), 1))).sum() for point in points])

        yield Surface(together if job.pooled else each, len(space.names), agent.simulated_likelihood)
