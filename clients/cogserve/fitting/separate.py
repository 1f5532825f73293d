"""The usual fit: each person by maximum likelihood, or everybody pooled."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from cogserve.data.choice_data import ChoiceData
from cogserve.fitting.checks import predictive_checks
from cogserve.fitting.comparison import compare
from cogserve.fitting.estimation import FitJob
from cogserve.fitting.fit import Fits, checked_fits
from cogserve.fitting.parts import estimate_all, in_order, joined
from cogserve.fitting.replaying import Players
from cogserve.fitting.setting import groups_of
from cogserve.running.workers import Workers
from cogserve.transport.connections import Services
from cogserve_specs.base import InputError
from cogserve_specs.fit import Fit


def fit_jobs(spec: Fit, data: ChoiceData, services: Services) -> list[FitJob]:
    if data.doubt and not spec.pooled:
        raise InputError(data.doubt)
    return [
        FitJob(group, spec, services, spec.pooled, spec.held_out)
        for model in spec.models
        for group in groups_of(model, data, spec)
    ]


def carry_out(
    spec: Fit, data: ChoiceData, jobs: Sequence[FitJob], pool: Workers, folder: Path | None
) -> Fits:
    models, people = [model.title for model in spec.models], list(data.trials.participant.unique())
    fits, parameters = in_order(joined(estimate_all(jobs, pool, folder)), models, people)
    tables = {"fits": _side_by_side(fits), "parameters": parameters, "comparison": compare(fits)}
    players = {
        title: Players(
            [job.group for job in jobs if job.group.model.title == title], fits[fits.model == title]
        )
        for title in models
    }
    check = partial(predictive_checks, data, players, jobs[0].services, spec.seed)
    return checked_fits(Fits, tables, jobs, fits, check, folder, data=data, spec=spec)


def _side_by_side(fits: pd.DataFrame) -> pd.DataFrame:
    """After `bic` come every model's parameters, then how it reads payoffs, then the other measures."""
    last = [*(name for name in ("payoff_unit", "can_lose") if name in fits), *fits.loc[:, "aic":"flags"]]
    return fits[[*fits.columns.drop(last), *last]]
