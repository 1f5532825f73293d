"""From people's choices to their population, the differences in it, a comparison of models and checks."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from cogserve.data.choice_data import ChoiceData
from cogserve.fitting.checks import predictive_checks
from cogserve.fitting.comparison import compare_left_out
from cogserve.fitting.estimation import POOLED, FitJob
from cogserve.fitting.fit import Fits, checked_fits, stored_fits
from cogserve.fitting.hierarchical import netcdf
from cogserve.fitting.hierarchical.chains import sample
from cogserve.fitting.hierarchical.convergence import MOST_PERSON_RHAT, MOST_RHAT
from cogserve.fitting.hierarchical.design import Design
from cogserve.fitting.hierarchical.study import Study
from cogserve.fitting.hierarchical.summary import some_draws, summarise
from cogserve.fitting.replaying import Players
from cogserve.fitting.setting import together
from cogserve.running.workers import Workers
from cogserve.storage.summary import as_text
from cogserve.transport.connections import Services
from cogserve_specs.base import InputError
from cogserve_specs.fit import CHANCE, Fit

_MOST_STATED = 4


@dataclass(frozen=True, repr=False)
class HierarchicalFits(Fits):
    """`fits` has each person's posterior medians, and `parameters` their intervals."""

    convergence: pd.DataFrame
    """A row for each model."""
    population: pd.DataFrame
    """A row for each model, parameter and term."""
    groups: pd.DataFrame
    """The median person of each level."""
    differences: pd.DataFrame
    """Between every pair of levels, and along each covariate."""
    left_out: pd.DataFrame
    """How well each person is predicted by the population of the others."""
    design: Design
    _find_draws: Callable[[str], pd.DataFrame]

    def draws(self, model: str | None = None) -> pd.DataFrame:
        """Of the population under a model, by default the best: a column for each parameter and term."""
        if model is not None and model not in self.models:
            raise InputError(f"no model is called {model!r}; there are {', '.join(self.models)}")
        return self._find_draws(model or self.models[0])

    @property
    def models(self) -> list[str]:
        """The best first."""
        return [model for model in self.comparison.model if model in set(self.convergence.model)]

    @property
    def converged(self) -> bool:
        return bool(self.convergence.converged.all())

    def warnings(self) -> list[str]:
        return list(_warnings(self.convergence, self.spec))

    def finding(self, model: str | None = None) -> str:
        """The differences under a model, by default the best, in a sentence. Empty if nothing is compared."""
        model = model or self.models[0]
        rows = self.differences[self.differences.model == model]
        clear = rows[rows.excludes_zero.astype(bool)].sort_values("in_spreads", key=abs, ascending=False)
        if rows.empty:
            return ""
        found = " no difference is clear: every 95% interval includes 0"
        if len(clear):
            more = [f"and {len(clear) - _MOST_STATED} more"] if len(clear) > _MOST_STATED else []
            count = f"{len(clear)} of {len(rows)} differences {'is' if len(clear) == 1 else 'are'} clear"
            found = f", {count}: {'; '.join([*clear.statement[:_MOST_STATED], *more])}"
        nll = self.comparison.set_index("model").left_out_nll
        doubt = " But it predicts people no better than chance." if nll[model] >= nll[CHANCE] else ""
        return f"Under {model}{found}.{doubt}"

    def summary(self) -> str:
        """As the command prints it: the comparison, the best model's population, and the finding."""
        best = self.population[self.population.model == self.models[0]].loc[:, :"ess"]
        best["ess"] = best.ess.map("{:.0f}".format)
        return "\n\n".join(filter(None, [as_text(self.comparison), as_text(best, 3), self.finding()]))

    def _shown(self) -> Iterator[str | pd.DataFrame]:
        yield from (*self.warnings(), self.finding(), *super()._shown())
        yield self.population[self.population.model == self.models[0]].loc[:, :"ess"]

    def __repr__(self) -> str:
        return "\n\n".join([*self.warnings(), self.summary()])


def studies_of(spec: Fit, data: ChoiceData, design: Design, services: Services) -> list[Study]:
    """A population needs one scale, so all read payoffs as the whole file shows them."""
    if data.doubt:
        raise InputError(data.doubt)
    return [
        Study(FitJob(together(model, data), spec, services), design)
        for model in spec.models
        if model.has_likelihood()
    ]


def reopened(folder: Path, spec: Fit, data: ChoiceData, design: Design) -> HierarchicalFits:
    find_draws = partial(netcdf.read_posterior, folder.absolute())
    found = stored_fits(HierarchicalFits, folder, data=data, spec=spec, design=design, _find_draws=find_draws)
    _warn(found.convergence, spec)
    return found


def carry_out(spec: Fit, studies: Sequence[Study], pool: Workers, folder: Path | None) -> HierarchicalFits:
    jobs, design, data = [study.job for study in studies], studies[0].design, studies[0].job.group.data
    sampled = list(zip(studies, sample(studies, spec.sampling, pool, folder), strict=True))
    summaries = [summarise(study, draws, spec.sampling) for study, draws in sampled]
    tables = {name: pd.concat([each[name] for each in summaries], ignore_index=True) for name in summaries[0]}
    convergence = tables["convergence"]
    _warn(convergence, spec)
    tables["comparison"] = compare_left_out(tables["left_out"])
    tables = {name: _flagged(table, convergence) for name, table in tables.items()}
    players = {study.title: Players([study.job.group], some_draws(study, draws)) for study, draws in sampled}
    values = pd.concat([own.values.assign(model=title) for title, own in players.items()], ignore_index=True)
    if folder:
        for study, draws in sampled:
            netcdf.write_draws(folder, study, draws)

    def check() -> pd.DataFrame:
        by_group = {
            name: predictive_checks(own, players, jobs[0].services, spec.seed)
            for name, own in _groups(data, design)
        }
        checks = pd.concat(by_group, names=["group"]).reset_index(0).reset_index(drop=True)
        checks = _flagged(checks, convergence, "source")
        checks.attrs = next(iter(by_group.values())).attrs
        return checks

    posteriors = {study.title: netcdf.posterior(study, draws) for study, draws in sampled}
    others = {"spec": spec, "design": design, "_find_draws": posteriors.__getitem__}
    return checked_fits(HierarchicalFits, tables, jobs, values, check, folder, data=data, **others)


def _groups(data: ChoiceData, design: Design) -> Iterator[tuple[str, ChoiceData]]:
    if not design.levels():
        yield POOLED, data
    for column, levels in design.levels().items():
        level_of = design.level_of(data.trials, column)
        yield from ((f"{column}[{level}]", data.rows((level_of == level).to_numpy())) for level in levels)


def _warn(convergence: pd.DataFrame, spec: Fit) -> None:
    for warning in _warnings(convergence, spec):
        logging.getLogger("cogserve").warning("cogserve: %s", warning)


def _warnings(convergence: pd.DataFrame, spec: Fit) -> Iterator[str]:
    for _, row in convergence[~convergence.converged].iterrows():
        yield (
            f"{row.model} did NOT CONVERGE in {row.draws:,} draws of each chain, so do not rely on its "
            f"figures. Its worst R-hat is {row.rhat:.3f} in the population and {row.person_rhat:.3f} in a "
            f"person, and its least effective size {row.ess:,.0f}; they should be under {MOST_RHAT}, under "
            f"{MOST_PERSON_RHAT} and at least {spec.sampling.effective_draws:,}. Raise --most-draws, or fix "
            "a parameter that the data leave open."
        )
    for model in convergence.model[convergence.approximate]:
        yield f"The likelihood of {model} is simulated, so its posterior is approximate."


def _flagged(table: pd.DataFrame, convergence: pd.DataFrame, key: str = "model") -> pd.DataFrame:
    """With a first column, `warning`, if any model has one."""
    marks = {"NOT CONVERGED": ~convergence.converged, "approximate": convergence.approximate}
    flags = {
        model: "; ".join(mark for mark, raised in marks.items() if raised[row])
        for row, model in enumerate(convergence.model)
    }
    if any(flags.values()):
        table = table.copy()
        table.insert(0, "warning", table[key].map(flags).fillna(""))
    return table
