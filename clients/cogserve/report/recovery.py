"""The report of a recovery study."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cogserve.fitting.recovery import Recovered
from cogserve.report.page import Section, write_page
from cogserve.report.plots import (
    COLOURS,
    MOST_MARKS,
    PANEL_WIDTH,
    Plot,
    draw_cells,
    height_of_rows,
    row_labels,
    wrapped,
)
from cogserve.report.rendering import save_pdf
from cogserve.wording import sentences


def write_report(folder: Path, results: Recovered) -> None:
    spec, confusion = results.spec, confusion_plot(results)
    save_pdf(confusion, folder / "confusion.pdf")
    origin = f"the fits in {Path(spec.parameters).name}" if spec.parameters else "each model's typical ranges"
    method = (
        f"{spec.participants:,} simulated participants for each model played the {spec.task.kind} task, with "
        f"parameters drawn from {origin}. Every model was then fitted to each of them. Seed {spec.seed}."
    )
    sections = [Section("Model recovery", [method, confusion])]
    for model, rows in results.recovery.groupby("model", sort=False):
        table = rows.drop(columns="model").rename(columns=lambda name: name.replace("_", " "))
        sections.append(Section(f"Parameter recovery: {model}", [recovery_plot(results, str(model)), table]))
    write_page(folder / "report.html", spec.name, sentences(_models(results), _parameters(results)), sections)


def _models(results: Recovered) -> str:
    shares = _shares(results, "bic")
    found = dict(zip(shares.index, np.diag(shares[shares.index]), strict=True))
    worst, *others = sorted(found, key=found.__getitem__)
    if found[worst] == 1:
        return "BIC finds the true model for every simulated participant."
    mistakes = shares.T[worst].drop(worst)
    easiest = f"{found[others[-1]]:.0%} of {others[-1]}'s participants at best, and " if others else ""
    hardest = f"{found[worst]:.0%} of {worst}'s {'at worst' if others else 'participants'}"
    confused = f"taking {mistakes.max():.0%} of {worst}'s for {mistakes.idxmax()}"
    return f"BIC finds the true model for {easiest}{hardest}, {confused}."


def _parameters(results: Recovered) -> str:
    if results.recovery.empty or results.recovery.rank_correlation.isna().all():
        return ""
    rows = results.recovery.dropna(subset="rank_correlation").sort_values("rank_correlation").iloc[[-1, 0]]
    ends = [f"{row.rank_correlation:.2f} for {row.model}'s {row.parameter}" for _, row in rows.iterrows()]
    span = f"of {ends[0]}" if ends[0] == ends[1] else f"from {ends[0]} down to {ends[1]}"
    return f"Estimates follow the truth with a rank correlation {span}."


def _shares(results: Recovered, criterion: str) -> pd.DataFrame:
    rows = results.confusion[results.confusion.criterion == criterion]
    return rows.drop(columns="criterion").set_index("true_model")


def confusion_plot(results: Recovered) -> Plot:
    models = [model.title for model in results.spec.models]
    return Plot(
        {
            criterion: partial(_confusion, _shares(results, criterion), criterion)
            for criterion in ("bic", "aic")
        },
        "The share of each model's simulated participants that each model fits best.",
        height=height_of_rows(models, 0.9 + 0.065 * min(24, max(map(len, models)))),
        width=max(PANEL_WIDTH, 1.7 + 0.33 * (len(models) + 1)),
    )


def _confusion(shares: pd.DataFrame, criterion: str, axes: Axes) -> None:
    draw_cells(axes, shares, "{:.2f}", 0.6, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(shares.shape[1]), row_labels(list(shares.columns)), rotation=90)
    axes.set(xlabel=f"best by {criterion.upper()}", ylabel="true model")


def recovery_plot(results: Recovered, model: str) -> Plot:
    groups = results.parameters[results.parameters.model == model].groupby("parameter", sort=False)
    return Plot(
        {str(name): partial(_scatter, str(name), rows[rows.identified]) for name, rows in groups},
        "The estimates that are identified, with 95% intervals. "
        "The line is perfect recovery; crosses lie beyond the axis.",
        height=2.8,
    )


def _scatter(name: str, each: pd.DataFrame, axes: Axes) -> None:
    axes.set(title=wrapped(name), xlabel="true", ylabel="fitted")
    axes.locator_params(nbins=5)
    if each.empty:
        return
    true, spread, dense = each["true"], np.ptp(each["true"]) or 1, len(each) > MOST_MARKS
    low = max(each.estimate.min(), true.min() - spread)
    high = min(each.estimate.max(), true.max() + spread)
    low, high = min(low, true.min()), max(high, true.max())
    shown = each.estimate.clip(low, high)
    beyond = shown != each.estimate
    ends = each.low.clip(low, high), each.high.clip(low, high)
    axes.vlines(true, *ends, color=COLOURS[0], alpha=0.15, lw=1, rasterized=dense)
    axes.plot(true[~beyond], shown[~beyond], "o", ms=3, color=COLOURS[0], rasterized=dense)
    axes.plot(true[beyond], shown[beyond], "x", color=COLOURS[1], rasterized=dense)
    axes.plot(*2 * [[true.min(), true.max()]], color="black", lw=1)
