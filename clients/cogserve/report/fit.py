"""The report of a fit, and its figures as files for a paper."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cogserve.data.choice_data import some_of
from cogserve.fitting.checks import GOOD, SWITCHES
from cogserve.fitting.fit import Fits
from cogserve.fitting.setting import settings_from_task
from cogserve.report.page import Block, Code, Plot, Section, number, save_figure, with_interval, write_page
from cogserve.report.plots import COLOURS, panels, styled
from cogserve_specs.fit import CHANCE, OBSERVED, Candidate, Fit

_MOST_DRAWN = 8


@styled()
def write_report(folder: Path, spec: Fit, results: Fits) -> None:
    comparison, best = results.comparison, results.comparison.model[0]
    single = results.fits.participant.nunique() == 1  # pooled, or one person
    figures = {"comparison": _comparison(comparison, single), "checks": _checks(results, spec)}
    for name, plot in figures.items():
        save_figure(plot.figure, folder / f"{name}.pdf")
    sections = [
        Section("Comparison", [*_tables(comparison, spec, single), figures["comparison"]]),
        Section("Predictive checks", [figures["checks"]]),
        *(Section(f"Estimates: {model.title}", list(_estimates(model, results))) for model in spec.models),
        Section("How the data were read", [Code(results.data.describe())]),
    ]
    people, trials = (results.data.totals()[name] for name in ("participants", "trials"))
    how = "all together" if spec.pooled else "one at a time"
    who = "one participant, fitted" if people == 1 else f"{people:,} participants, fitted {how}"
    verdict = "No model beats chance by BIC." if best == CHANCE else f"The lowest BIC is that of {best}."
    lead = f"{trials:,} {spec.task} choices by {who} by maximum likelihood. {verdict} Seed {spec.seed}."
    write_page(folder / "report.html", spec.name, lead, sections)


def _tables(comparison: pd.DataFrame, spec: Fit, single: bool) -> Iterator[Block]:
    yield (
        ("Totals over all trials" if single else "Means over participants")
        + "; lower is better. NLL is minus the log-likelihood, and ΔBIC is from the best model."
        + f" Held-out NLL is of each person's last {spec.held_out:.0%} of trials, under a fit to the rest."
        * bool(spec.held_out)
    )
    headings = {"free_parameters": "parameters", "nll": "NLL", "aic": "AIC", "bic": "BIC", "delta": "ΔBIC"}
    headings["held_out_nll"] = "held-out NLL"
    if not single:
        headings |= {"delta": "ΔBIC [95%]", "held_out_median": "its median", "best_by_bic": "best by BIC for"}
        headings |= {"best_by_aic": "by AIC", "beats_chance_held_out": "beats chance, held out, for"}
    shown = comparison.apply(lambda column: column.map("{:,.1f}".format) if column.dtype == float else column)
    interval = " [" + shown.delta_bic_low + ", " + shown.delta_bic_high + "]"
    shown["delta"] = shown.delta_bic + interval.where(
        comparison.delta_bic_low < comparison.delta_bic_high, ""
    )
    yield shown.filter(["model", *headings]).rename(columns=headings)
    if spec.held_out and not single:
        yield "A few overconfident fits can dominate a held-out mean, so read it beside the median."


def _comparison(comparison: pd.DataFrame, single: bool) -> Plot:
    held_out = "held_out_nll" in comparison
    figure, grid = panels(1 + (not single) + held_out, height=1.2 + 0.32 * len(comparison), sharey=True)
    place = np.arange(len(comparison))
    colours = [COLOURS[-1] if model == CHANCE else COLOURS[0] for model in comparison.model]
    grid[0].barh(
        place, comparison.delta_bic, color=colours, xerr=comparison.delta_bic_high - comparison.delta_bic
    )
    grid[0].set(yticks=place, yticklabels=comparison.model, xlabel="BIC above the best model's")
    grid[0].invert_yaxis()
    if not single:
        grid[1].barh(place, comparison.best_by_bic, color=colours)
        grid[1].set(xlabel="participants best fitted, by BIC")
        grid[1].locator_params("x", integer=True)
    if held_out:
        grid[-1].barh(place, comparison.held_out_median, color=colours)
        grid[-1].set(xlabel="held-out NLL" if single else "median held-out NLL")
    return Plot(
        figure, "The models beside chance, in grey." + " Whiskers are paired 95% intervals." * (not single)
    )


def _checks(results: Fits, spec: Fit) -> Plot:
    checks, fitted = results.checks, [model for model in results.comparison.model if model != CHANCE]
    models = fitted[:_MOST_DRAWN]
    whole = (checks.first_trial == 1) & (checks.last_trial == checks.last_trial.max())
    curves = checks if whole.all() else checks[~whole]
    shares = checks[checks.measure.str.startswith("share of ")]
    figure, grid = panels(3, height=3.8)
    good = "share of decks C and D" if spec.task == "iowa" else "share of the best option"
    for source, colour in zip(
        [OBSERVED, *models], ["black", *np.delete(COLOURS, 6), "#882255"], strict=False
    ):
        for axes, measure, label in zip(grid, (GOOD, SWITCHES), (good, "switch rate"), strict=False):
            rows = curves[(curves.source == source) & (curves.measure == measure)]
            _curve(axes, (rows.first_trial + rows.last_trial) / 2, rows, colour, source)
            axes.set(xlabel="trial", ylabel=label)
        rows = shares[shares.source == source]
        place = np.arange(len(rows))
        if source == OBSERVED:
            grid[2].bar(place, rows["mean"], color="#d9dee5", yerr=rows.high - rows["mean"])
            labels = rows.measure.str.removeprefix("share of ").str[:12]
            grid[2].set(xticks=place, xticklabels=labels, xlabel="option", ylabel="share of choices")
        else:
            offset = 0.7 * ((models.index(source) + 0.5) / len(models) - 0.5)
            grid[2].errorbar(
                place + offset, rows["mean"], rows.high - rows["mean"], fmt="o", ms=4, lw=1, color=colour
            )
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=len(models) + 1)
    return Plot(
        figure,
        "The data (black lines, grey bars) beside agents that play freely with the fitted parameters, "
        "each on the payoffs that its participant faced."
        + " Bands and whiskers are 95% intervals across participants." * bool(checks.low.notna().any())
        + f" The best {_MOST_DRAWN} models are drawn." * (len(fitted) > _MOST_DRAWN),
    )


def _curve(axes: Axes, trial: pd.Series, rows: pd.DataFrame, colour: str, source: str) -> None:
    observed = source == OBSERVED
    axes.plot(
        trial, rows["mean"], "o-" if observed else "-", ms=4, color=colour, label=source, zorder=3 + observed
    )
    axes.fill_between(
        trial, rows.low.clip(0), rows.high.clip(upper=1), color=colour, alpha=0.16 if observed else 0.07, lw=0
    )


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
