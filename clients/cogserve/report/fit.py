"""The report of a fit, and its figures as files for a paper."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from cogserve.fitting.fit import Fits
from cogserve.fitting.setting import settings_from_task
from cogserve.report.fits.checks import checks_plot, verdicts
from cogserve.report.fits.common import best_first, finish_report, what_was_fitted
from cogserve.report.fits.comparison import by_bic
from cogserve.report.page import Block, Section, number, with_interval
from cogserve.report.rendering import save_pdf
from cogserve.wording import some_of
from cogserve_specs.fit import Candidate


def write_report(folder: Path, results: Fits) -> None:
    spec, models = results.spec, best_first(results)
    comparison, checks = by_bic(results), checks_plot(results, results.checks, models)
    save_pdf(comparison.plot, folder / "comparison.pdf")
    save_pdf(checks, folder / "checks.pdf")
    how = " one at a time" if results.fits.participant.nunique() > 1 else ""
    if spec.pooled:
        how = " all together"
    method = f"{what_was_fitted(results)}, fitted{how} by maximum likelihood. Seed {spec.seed}."
    sections = [
        Section("Comparison", [method, comparison.table, comparison.explanation, comparison.plot]),
        Section("Predictive checks", [checks, *verdicts(results.checks, models)]),
        *(Section(f"Estimates: {model.title}", list(_estimates(model, results))) for model in spec.models),
    ]
    finish_report(folder, results, spec.name, comparison.answer, sections)


def _estimates(model: Candidate, results: Fits) -> Iterator[Block]:
    fits = results.fits[results.fits.model == model.title]
    fixed = [f"{name} is fixed at {value}." for name, value in model.fixed.items()]
    from_task = [
        f"{name} is {_alternatives(fits[name])}."
        for name in settings_from_task(model)
        if model.fixed.get(name) is None
    ]
    yield " ".join([f"Choice rule: {model.agent().choice_rule}.", *fixed, *from_task])
    if len(flagged := fits["flags"][fits["flags"] != ""]):
        causes = ", ".join(
            f"{flag} ({count})" for flag, count in flagged.str.split("; ").explode().value_counts().items()
        )
        yield f"Flagged: {len(flagged):,} of {len(fits):,} fits. The flags are: {causes}."
    if (parameters := results.parameters[results.parameters.model == model.title]).empty:
        return
    describe = _one_estimate if len(fits) == 1 else _many_estimates
    yield pd.DataFrame(
        {"parameter": name, "range": _alternatives(_ranges(each)), **describe(each)}
        for name, each in parameters.groupby("parameter", sort=False)
    )
    if len(fits) > 1 and not parameters.identified.all():
        yield "Medians and quartiles leave out estimates that are not identified: any value fits as well."


def _one_estimate(row: pd.DataFrame) -> dict[str, str]:
    estimate = with_interval(*row[["estimate", "low", "high"]].iloc[0])
    return {
        "estimate [95% interval]": estimate if row.identified.all() else "not identified",
        "at a bound": "yes" if row.at_bound.any() else "no",
    }


def _many_estimates(rows: pd.DataFrame) -> dict[str, str]:
    identified = rows.estimate[rows.identified]
    spans_range = (rows.low <= rows.lower_bound) & (rows.high >= rows.upper_bound)
    return {
        "median [quartiles]": with_interval(*identified.quantile([0.5, 0.25, 0.75]).round(6)),
        "not identified": f"{len(rows) - len(identified):,} of {len(rows):,}",
        "at a bound": f"{rows.at_bound.mean():.0%}",
        "interval spans the whole range": f"{spans_range.mean():.0%}",
    }


def _ranges(rows: pd.DataFrame) -> pd.Series:
    return rows.lower_bound.map(number) + " to " + rows.upper_bound.map(number)


def _alternatives(values: pd.Series) -> str:
    """People's values follow their own payoffs, and so may differ."""
    shown = [number(value) if isinstance(value, float) else str(value) for value in values.unique()]
    return shown[0] if len(shown) == 1 else f"{some_of(shown, 4)}, by participant"
