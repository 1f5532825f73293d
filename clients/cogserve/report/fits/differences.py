"""The figure of a hierarchical fit: for each parameter its people, and beside them the differences."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cogserve.fitting.hierarchical.fit import HierarchicalFits
from cogserve.fitting.hierarchical.study import TYPICAL
from cogserve.report.plots import COLOURS, INK, Plot, height_of_rows, name_rows, wrapped

_CLEAR, _UNCLEAR = INK, "#9aa4b0"
_MOST_CONTRASTS = 12


def differences_plot(results: HierarchicalFits, model: str) -> Plot:
    population, groups, differences, fits = (
        table[table.model == model]
        for table in (results.population, results.groups, results.differences, results.fits)
    )
    caption = (
        f"Under {model}, on each parameter's own scale. Dots are people's estimates. A diamond is the median "
        "person, with a 95% interval."
    )
    if len(differences):
        caption += " Differences have 95% intervals, and are black where those leave out 0."
    if differences.contrast.nunique() > _MOST_CONTRASTS:
        differences = differences[differences.contrast.isin(population.contrast)]
        caption += " Only those from the reference level are drawn; differences.csv has every pair."
    if groups.empty:
        groups = population[population.term == TYPICAL].assign(column="", level="everybody")
    panels = {}
    for name, levels in groups.groupby("parameter", sort=False):
        panels[str(name)] = partial(_people, levels, fits, str(name), results)
        if len(differences):
            panels[f"{name} difference"] = partial(_contrasts, differences[differences.parameter == name])
    rows = [
        f"{column} {level} (100)"
        for column, level in groups[["column", "level"]].drop_duplicates().to_numpy()
    ]
    height = max(
        height_of_rows(rows, 0.7) + 0.1 * len(rows), height_of_rows(list(differences.contrast.unique()), 0.7)
    )
    return Plot(panels, caption, height=height, in_pairs=bool(len(differences)))


def _people(
    levels: pd.DataFrame, fits: pd.DataFrame, name: str, results: HierarchicalFits, axes: Axes
) -> None:
    design, labels = results.design, []
    for place, (_, row) in enumerate(levels.iterrows()):
        own = fits[design.level_of(fits, row.column) == row.level] if row.column else fits
        colour = COLOURS[place % 6]
        values = own.groupby("participant")[name].mean()
        jitter = np.random.default_rng(0).uniform(-0.27, 0.27, len(values))
        axes.plot(
            values,
            place + jitter,
            "o",
            ms=3,
            mew=0,
            color=colour,
            alpha=np.clip(3 / len(values) ** 0.5, 0.15, 0.5),
        )
        axes.plot([row.low, row.high], [place, place], color=colour, lw=2.5, solid_capstyle="butt")
        axes.plot(row["mean"], place, "D", ms=6.5, color=colour, mec="white")
        is_plain = levels.column.nunique() == 1 and len(row.level) > 2
        labels.append(f"{row.level if is_plain else f'{row.column} {row.level}'} ({len(values):,})")
    _label(axes, labels, name)


def _contrasts(rows: pd.DataFrame, axes: Axes) -> None:
    axes.axvline(0, color=_CLEAR, lw=0.8)
    for place, (_, row) in enumerate(rows.iterrows()):
        colour = _CLEAR if row.excludes_zero else _UNCLEAR
        axes.plot([row.low, row.high], [place, place], color=colour, lw=2.5, solid_capstyle="butt")
        axes.plot(row["mean"], place, "o", ms=7, color=colour, mec="white")
    reach = 1.08 * rows[["low", "high"]].abs().to_numpy().max() or 1
    axes.set_xlim(-reach, reach)
    labels = rows.contrast.str.replace(" minus ", " \N{MINUS SIGN} ")
    _label(axes, list(labels), f"difference in {rows.parameter.iloc[0]}")


def _label(axes: Axes, labels: list[str], title: str) -> None:
    name_rows(axes, labels)
    axes.set_title(wrapped(title, 26), loc="left")
    axes.spines["left"].set_visible(False)
