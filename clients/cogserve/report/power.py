"""The report of many simulated studies of two groups."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cogserve.fitting.hierarchical.power import DIFFERENCE, MOST_SHORT_RHAT, SHORT, Power
from cogserve.report.fits.common import title_of
from cogserve.report.page import Block, Section, number, write_page
from cogserve.report.plots import COLOURS, FAINT, MOST_MARKS, Plot, height_of_rows, name_rows, wrapped
from cogserve.report.rendering import save_pdf


def write_report(folder: Path, results: Power) -> None:
    spec, figure = results.spec, power_plot(results)
    save_pdf(figure, folder / "power.pdf")
    origin = f"follow {Path(spec.parameters).name}" if spec.parameters else "are typical of each model"
    method = (
        f"Each model played {spec.studies:,} simulated studies of the {spec.task.kind} task, whose people "
        f"{origin}. Each study was fitted hierarchically, with {SHORT.chains} chains of {SHORT.most_draws} "
        "draws. A difference counts as found if its 95% interval leaves out 0, on the side of any true one. "
        "Where there is none, that is a false alarm. A study is unsettled if the difference's R-hat is over "
        f"{MOST_SHORT_RHAT}. Seed {spec.seed}."
    )
    sections = [
        Section("The chance of finding a difference", [figure, method]),
        *(Section(model.title, list(_model(results, model.title))) for model in spec.models),
    ]
    title = title_of(spec, "Power study")
    write_page(folder / "report.html", title, _answer(results), sections)


def _answer(results: Power) -> str:
    real = results.power[results.power.difference != 0].sort_values("found", ascending=False, kind="stable")
    design = f"With {results.spec.participants:,} people in each of two groups"
    if real.empty:
        return f"{design} that are the same, {results.power.found.mean():.0%} of tests give a false alarm."
    found = [
        f"{number(row.difference)} in {row.model}'s {row.parameter} is found {row.found:.0%} of the time "
        f"[{row.found_low:.0%}, {row.found_high:.0%}]"
        for _, row in real.iterrows()
    ]
    if len(found) <= 2:
        return f"{design}, a difference of {' and one of '.join(found)}."
    return f"{design}, at best a difference of {found[0]}. At worst, of {len(found)}, one of {found[-1]}."


def power_plot(results: Power) -> Plot:
    power = results.power
    labels = list((power.model + ": " if power.model.nunique() > 1 else "") + power.parameter)

    def draw(axes: Axes) -> None:
        whiskers = np.abs([power.found - power.found_low, power.found_high - power.found])
        colours = np.where(power.difference != 0, COLOURS[0], COLOURS[-1])
        axes.barh(range(len(labels)), power.found, xerr=whiskers, color=colours)
        name_rows(axes, labels)
        axes.set(xlim=(0, 1), xlabel="share of studies that find one")

    caption = "Blue where the groups differ, and grey where they do not. Whiskers are 95% intervals."
    return Plot({"power": draw}, caption, height=height_of_rows(labels))


def _model(results: Power, title: str) -> Iterator[Block]:
    power = results.power[results.power.model == title]
    shown = power.loc[:, "parameter":"difference"].assign(
        found=power.found.map("{:.0%}".format),
        mean_estimate=power.mean_estimate,
        interval_coverage=power.interval_coverage.map("{:.0%}".format),
        unsettled=power.unsettled.map("{:.0%}".format),
    )
    yield shown.rename(columns=lambda name: name.replace("_", " "))
    yield studies_plot(results, title)


def studies_plot(results: Power, model: str) -> Plot:
    studies = results.studies[(results.studies.model == model) & (results.studies.term == DIFFERENCE)]
    return Plot(
        {str(name): partial(_studies, own) for name, own in studies.groupby("parameter", sort=False)},
        "Each study's 95% interval, in blue where it leaves out 0. The orange line is the truth.",
    )


def _studies(rows: pd.DataFrame, axes: Axes) -> None:
    rows = rows.sort_values("mean")
    colours = np.where(rows.low * rows.high > 0, COLOURS[0], FAINT).tolist()
    axes.vlines(
        np.arange(1, len(rows) + 1),
        rows.low,
        rows.high,
        lw=1,
        colors=colours,
        rasterized=len(rows) > MOST_MARKS,
    )
    axes.axhline(0, color="black", lw=0.8)
    axes.axhline(rows["true"].iloc[0], color=COLOURS[1], lw=1.2)
    axes.set(title=wrapped(rows.parameter.iloc[0]), xlabel="study, in order of estimate", ylabel="difference")
    axes.locator_params("x", integer=True)
