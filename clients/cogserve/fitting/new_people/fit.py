"""A fit for new people. It also gives the population of everybody, and each one's place in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from cogserve.fitting.checks import predictive_checks
from cogserve.fitting.estimation import FitJob
from cogserve.fitting.fit import Fits, checked_fits
from cogserve.fitting.hierarchical.scale import Scale
from cogserve.fitting.new_people.folds import Fold
from cogserve.fitting.new_people.leaderboard import Leaderboard
from cogserve.fitting.new_people.predictors import Prediction
from cogserve.fitting.replaying import Players
from cogserve.fitting.setting import values_from_task
from cogserve.storage import folders
from cogserve.storage.summary import as_text, margin

_POPULATION = ["model", "parameter", "term", "mean", "low", "high", "rhat", "ess"]


@dataclass(frozen=True, repr=False)
class PredictedFits(Fits):
    """`fits` has each person's posterior, as its centre, and `parameters` its intervals."""

    population: pd.DataFrame
    """A row for each model, parameter and term."""

    def summary(self) -> str:
        return as_text(self.comparison, 4)


def with_leaderboard(sampled: Fits, board: Leaderboard, folder: Path | None) -> Fits:
    """A fit whose population was also sampled. Models without one join its comparison."""
    comparison = board.new_people.merge(sampled.comparison, how="left", on="model")
    comparison = comparison[
        [*comparison.filter(["warning"]), *comparison.columns.drop("warning", errors="ignore")]
    ]
    if folder:
        folders.write_tables(folder, {"comparison": comparison})
    return replace(sampled, comparison=comparison, leaderboard=board)


def carry_out(
    folds: Sequence[Fold], found: Sequence[Prediction], board: Leaderboard, folder: Path | None
) -> PredictedFits:
    spec, data, services = folds[0].spec, folds[0].data, folds[0].services
    whole = [
        (fold, own)
        for fold, own in zip(folds, found, strict=True)
        if not fold.number and fold.model.has_likelihood()
    ]
    jobs = [FitJob(fold.terms(), spec, services) for fold, _ in whole]
    fits = [_fits(job, own.people) for job, (_, own) in zip(jobs, whole, strict=True)]
    tables = {
        "fits": _joined(fits, ["participant", "model"]),
        "parameters": _joined(
            [own.people.assign(model=fold.model.title) for fold, own in whole],
            ["participant", "model", "parameter"],
        ),
        "population": _joined(
            [_population(job, own.learned, board) for job, (_, own) in zip(jobs, whole, strict=True)],
            _POPULATION,
        ),
        "comparison": board.new_people,
    }
    players = {job.group.model.title: Players([job.group], own) for job, own in zip(jobs, fits, strict=True)}
    check = partial(predictive_checks, data, players, services, spec.seed)
    return checked_fits(
        PredictedFits, tables, jobs, tables["fits"], check, folder, data=data, spec=spec, leaderboard=board
    )


def _fits(job: FitJob, parameters: pd.DataFrame) -> pd.DataFrame:
    model, people = job.group.model, job.group.data.trials.participant.unique()
    estimates = parameters.pivot(index="participant", columns="parameter", values="estimate")
    estimates = estimates.reindex(index=people, columns=job.space.names).rename_axis(
        index="participant", columns=None
    )
    return estimates.reset_index().assign(model=model.title, **values_from_task(model))


def _population(job: FitJob, everybody: pd.DataFrame, board: Leaderboard) -> pd.DataFrame:
    """Each fold's estimate leaves some people out, so together they give a jackknife interval."""
    model, scale = job.group.model, Scale(job.group.ranges())
    by_fold, tables = board.folds[board.folds.model == model.title], []
    # Each interval is made on a scale without bounds, and then taken back.
    for term, column, there, back in (
        ("typical", "value", scale.points, scale.values),
        ("spread", "spread", np.log, np.exp),
    ):
        mean = everybody[column].to_numpy(np.float64)
        left_out = there(
            by_fold[column].to_numpy(np.float64).reshape(board.predictions.fold.nunique(), len(mean))
        )
        half = margin(left_out.std(axis=0, ddof=1) * (len(left_out) - 1), len(left_out))
        low, high = back(there(mean) - half), back(there(mean) + half)
        tables.append(
            pd.DataFrame({"parameter": scale.names, "term": term, "mean": mean, "low": low, "high": high})
        )
    return pd.concat(tables).sort_index(kind="stable").assign(model=model.title, rhat=np.nan, ess=np.nan)


def _joined(tables: list[pd.DataFrame], first: list[str]) -> pd.DataFrame:
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=first)
    return table[[*first, *table.columns.drop(first)]]
