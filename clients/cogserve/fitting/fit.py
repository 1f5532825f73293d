"""What every kind of fit gives, and how its folder keeps that."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from cogserve.data.choice_data import ChoiceData
from cogserve.fitting.estimation import FitJob
from cogserve.fitting.regressors import regressors, stored_regressors, write_regressors
from cogserve.fitting.replaying import Players
from cogserve.fitting.setting import groups_of, settings_from_task
from cogserve.fitting.simulating import on_own_design, on_task
from cogserve.storage import folders
from cogserve.storage.display import Displayed
from cogserve.storage.summary import as_text
from cogserve.storage.tables import table_names
from cogserve_specs.base import InputError
from cogserve_specs.files import load
from cogserve_specs.fit import Candidate, Fit

if TYPE_CHECKING:
    from cogserve.fitting.new_people.leaderboard import Leaderboard

CHOICES = "choices.parquet"

Kind = TypeVar("Kind", bound="Fits")


@dataclass(frozen=True, repr=False)
class Fits(Displayed):
    fits: pd.DataFrame
    """A row for each participant and model."""
    parameters: pd.DataFrame
    """A row for each estimate, with its 95% interval."""
    comparison: pd.DataFrame
    """A row for each model, and one for chance."""
    checks: pd.DataFrame
    """What people did, beside what the fitted agents do."""
    data: ChoiceData
    spec: Fit
    _find_regressors: Callable[[], pd.DataFrame]
    leaderboard: "Leaderboard | None" = field(default=None, kw_only=True)
    """With `new_people`: how well each model predicts people whom it has never seen."""
    folder: Path | None = field(default=None, kw_only=True)

    @cached_property
    def regressors(self) -> pd.DataFrame:
        """A row for each model and decision: choice probabilities, values and prediction errors."""
        return self._find_regressors()

    def __repr__(self) -> str:
        return repr(self.comparison)

    def summary(self) -> str:
        """As the command prints it."""
        shown = ["model", "free_parameters", "nll", "aic", "bic", "held_out_nll", "best_by_bic", "flagged"]
        return as_text(self.comparison.filter(shown))

    def _shown(self) -> Iterator[str | pd.DataFrame]:
        yield f"{self.spec.name}: {self.fits.participant.nunique():,} fitted, on the task {self.spec.task}"
        yield self.comparison

    def _tables(self) -> list[str]:
        return [*super()._tables(), *(["regressors"] if "regressors" not in vars(self) else [])]

    def agent_spec(
        self, model: str | None = None, participant: object = None, condition: object = None
    ) -> dict[str, Any]:
        """A fitted agent, for `cogserve.Agent` or an experiment. It reads payoffs as it did in the fit.

        `model` is by default the best. `participant` may be left out of a pooled fit, or a fit of one person.
        `condition` is for a hierarchical fit with conditions.
        """
        if self.leaderboard and model in self.leaderboard.networks:
            return dict(self.leaderboard.networks[model])
        fitted = self._fitted(model)
        rows = self.fits[self.fits.model == fitted.title]
        if participant is not None:
            rows = rows[
                rows.participant.isin([participant]) | (rows.participant.astype("str") == str(participant))
            ]
        if "condition" in rows:
            if condition is None:
                raise InputError(f"say in which condition: {', '.join(self.fits.condition.unique())}")
            rows = rows[rows.condition == str(condition)]
        if len(rows) != 1:
            raise InputError(
                f"{len(rows)} fits are of the model {fitted.title!r} and the participant {participant!r}"
            )
        [values] = rows[[*fitted.ranges(), *settings_from_task(fitted)]].to_dict("records")
        return {"kind": fitted.kind, **fitted.fixed, **{str(name): value for name, value in values.items()}}

    def agent(
        self, model: str | None = None, participant: object = None, condition: object = None, **settings: Any
    ) -> Any:
        """A live `cogserve.Agent` with one person's estimates. `settings` are its own, such as `seed`."""
        return resolve_name("cogserve:Agent")(self.agent_spec(model, participant, condition), **settings)

    def simulate(self, model: str | None = None, task: Any = None, *, seed: int = 1) -> pd.DataFrame:
        """The trials of a simulated counterpart of each person, who has their estimates and their id.

        They meet the design that the person met, or else play the `task`: a task's spec, or its kind.
        """
        fitted = self._fitted(model)
        players = Players(groups_of(fitted, self.data, self.spec), self.fits[self.fits.model == fitted.title])
        if task is None:
            return on_own_design(self.data, players, seed)
        return on_task({"kind": task} if isinstance(task, str) else task, players, seed)

    def _fitted(self, title: str | None) -> Candidate:
        """By default the best of those that have estimates."""
        titles = [each for each in self.comparison.model if each in set(self.fits.model)]
        if (title := title or next(iter(titles), None)) not in titles:
            raise InputError(f"there are no estimates of {title!r}, but of: {', '.join(titles) or 'none'}")
        model = available(next(each for each in self.spec.models if each.title == title))
        if not set(settings_from_task(model)) <= set(self.fits):
            raise InputError("a fit by release 0.1.0 kept no note of how it read payoffs; fit it anew")
        return model


def available(model: Candidate) -> Candidate:
    """The model, checked again: that of a reopened fit may not be loaded, or may have changed since."""
    return load(dict(model), Candidate)


def checked_fits(
    kind: type[Kind],
    tables: Mapping[str, pd.DataFrame],
    jobs: Sequence[FitJob],
    values: pd.DataFrame,
    check: Callable[[], pd.DataFrame],
    folder: Path | None,
    *,
    data: ChoiceData,
    **others: Any,
) -> Kind:
    """The last steps of any fit. Regressors are of the parameters' `values`, and `check` makes the checks.

    The estimates are written before the checks begin, so that no failure there can lose them.
    """
    if folder:
        people = {"people": data.people.reset_index()} if len(data.people.columns) else {}
        folders.write_tables(folder, {**tables, **people})
        write_regressors(folder, jobs, values)
    checks = check()
    if folder:
        folders.write_tables(folder, {"checks": checks})
    find_regressors = stored_regressors(folder) if folder else partial(regressors, jobs, values)
    return kind(**{**tables, **others}, checks=checks, data=data, _find_regressors=find_regressors)


def stored_fits(kind: type[Kind], folder: Path, **others: Any) -> Kind:
    """`others` are the fields that are not tables."""
    tables = folders.read_tables(folder, table_names(kind))
    return kind(**tables, _find_regressors=stored_regressors(folder), **others)
