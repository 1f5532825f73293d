"""Every condition of a run in one figure: along a line, in rows, or on a heat map."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from cogserve.report.plots import (
    COLOURS,
    INK,
    MOST_MARKS,
    Key,
    Names,
    Plot,
    chosen,
    draw_band,
    height_of_rows,
    name_rows,
    row_labels,
    wrapped,
)
from cogserve.report.runs.conditions import Factor, combined_labels
from cogserve.report.runs.outcomes import Run
from cogserve.wording import listed
from cogserve_api.arrays import AnyArray, Floats, Ints
from cogserve_specs.base import InputError

_MOST_PANELS, _USUAL_PANELS = 12, 6
_MOST_LINES, _MOST_ROWS = 4, 40
_MOST_TICKS = 16
_SHADES = LinearSegmentedColormap.from_list("shades", ["#4d86c0", "#5fc0ae", "#fdf0a0"])
"""Lighter for more, and never too dark for a black mark."""

Places: TypeAlias = tuple[AnyArray, AnyArray]
"""Where on its axes each condition of a grid was drawn."""

_BEST, _CLOSE = Key("the best", INK, "*", ""), Key("can't be told apart from it", INK, "x", "")


def sweep_plot(run: Run, measures: Names = None) -> Plot:
    """By default of the headline, and then of as many other measures as there is room for."""
    if not run.factors:
        raise InputError("this run has only one condition, and so no sweep to draw")
    across, down, apart = _arranged(run.factors)
    x, y = (_merged([run.factors[place] for place in side]) for side in (across, down))
    titles = combined_labels([run.factors[place] for place in apart])
    numbers = np.arange(len(run.labels)).reshape([len(each) for each in run.factors])
    grids = numbers.transpose([*apart, *down, *across]).reshape(len(titles), len(y), len(x))

    varying = [name for name, each in run.outcomes.items() if each.varies and "agent." not in each.measure]
    usual = list(dict.fromkeys([run.headline, *varying]))
    room = max(1, _USUAL_PANELS // len(titles))
    names = usual[:room] if measures is None else chosen(measures, list(run.outcomes), "measure")
    draw, caption, keys, height = _form(x, y, merged=len(across + down) > 2)
    if measures is None and len(usual) > room:
        caption += f" The table and summary.csv also have {listed(usual[room:])}."
    if run.headline in names:
        keys += [_BEST, _CLOSE] if run.close.any() else [_BEST]
    panels = {
        ", ".join(filter(None, [name, title])): partial(_panel, draw, run, name, title, grid, x, y)
        for name in names
        for title, grid in zip(titles, grids, strict=True)
    }
    return Plot(panels, caption, keys, height, same_y=len(names) == 1 and draw is _lines)


def _form(x: Factor, y: Factor, merged: bool) -> tuple[Callable[..., Places], str, list[Key], float]:
    """What draws a panel, with the caption, the legend and a panel's height."""
    too_many_lines = len(y) > (_MOST_LINES if y.numbers else len(COLOURS))
    if merged or too_many_lines or (len(y) > 1 and not x.numbers and len(x) > len(COLOURS)):
        return _heat_map, "Each cell is a condition's mean.", [], 3.2
    keys, caption = list(map(Key, y.labels(), COLOURS)) if len(y) > 1 else [], "Means with 95% intervals."
    if x.numbers:
        return _lines, caption, keys, 2.5
    if len(x) > _MOST_ROWS:
        return _lines, f"{caption} The table says what each condition is.", keys, 2.5
    height = max(1.4, height_of_rows(x.levels) + 0.07 * len(x) * (len(y) - 1))
    return _rows, caption, [key._replace(marker="o", line="") for key in keys], height


def _arranged(factors: Sequence[Factor]) -> tuple[list[int], list[int], list[int]]:
    """Which factors run across, which run down or make lines, and which make panels."""
    places = sorted(range(len(factors)), key=lambda at: (factors[at].numbers is None, -len(factors[at])))
    across, down, apart = places[:1], places[1:2], sorted(places[2:], key=lambda at: len(factors[at]))
    while math.prod(len(factors[place]) for place in apart) > _MOST_PANELS:
        shorter = min(across, down, key=lambda side: math.prod(len(factors[place]) for place in side))
        shorter.append(apart.pop())
    return across, down, apart


def _merged(factors: Sequence[Factor]) -> Factor:
    if len(factors) == 1:
        return factors[0]
    if not factors:
        return Factor("", [""])
    levels = map(", ".join, itertools.product(*(each.levels for each in factors)))
    return Factor(", ".join(each.name for each in factors), list(levels))


def _panel(
    draw: Callable[..., Places], run: Run, name: str, title: str, grid: Ints, x: Factor, y: Factor, axes: Axes
) -> None:
    places = draw(axes, run, name, grid, x, y)
    measure = name if draw is _heat_map else ""  # the other forms have the measure on an axis
    axes.set_title(wrapped(", ".join(filter(None, [measure, title])), 36))
    if name == run.headline:
        for key, marked, size in ((_CLOSE, run.close[grid], 4), (_BEST, grid == run.best, 10)):
            across, up = (np.broadcast_to(each, grid.shape)[marked] for each in places)
            axes.plot(
                across,
                up,
                **key.style,
                markersize=size,
                markeredgewidth=0.8,
                zorder=5,
                rasterized=len(up) > MOST_MARKS,
            )


def _lines(axes: Axes, run: Run, name: str, grid: Ints, x: Factor, y: Factor) -> Places:
    outcome, across = run.outcomes[name], np.array(x.numbers or range(1, len(x) + 1), np.float64)
    order = across.argsort()
    for conditions, colour in zip(grid[:, order], COLOURS, strict=False):
        marker = "o" if len(x) <= _MOST_ROWS else ""
        estimates = (each[conditions] for each in outcome.estimates)
        draw_band(axes, across[order], *estimates, color=colour, marker=marker, markersize=3)
    axes.set(xlabel=wrapped(x.name if x.numbers else "condition"), ylabel=wrapped(name, 28))
    if _suits_a_log_scale(across[order]):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    if len(x) <= _USUAL_PANELS and _are_spread_out(axes.xaxis.get_transform().transform(across[order])):
        axes.set_xticks(across, x.levels)
    return across, outcome.mean[grid]


def _suits_a_log_scale(rising: Floats) -> bool:
    """Whether they span over a decade and a half, and lie more evenly on it."""
    if len(rising) < 3 or rising[0] <= 0 or rising[-1] < 30 * rising[0]:
        return False
    plain, logarithmic = (np.diff(each).max() / np.ptp(each) for each in (rising, np.log(rising)))
    return bool(logarithmic < plain)


def _are_spread_out(rising: Floats) -> bool:
    return bool(np.diff(rising).min() > 0.14 * np.ptp(rising))


def _rows(axes: Axes, run: Run, name: str, grid: Ints, x: Factor, y: Factor) -> Places:
    mean, low, high = (each[grid] for each in run.outcomes[name].estimates)
    rows = np.arange(len(x)) + 0.7 * ((np.arange(len(y))[:, None] + 0.5) / len(y) - 0.5)
    for line, colour in zip(range(len(y)), COLOURS, strict=False):
        axes.hlines(rows[line], low[line], high[line], color=colour)
        axes.plot(mean[line], rows[line], "o", color=colour)
    name_rows(axes, x.levels)
    axes.set(xlabel=wrapped(name, 28), ylabel=wrapped(x.name, 20) if x.needs_name else "")
    return mean, rows


def _heat_map(axes: Axes, run: Run, name: str, grid: Ints, x: Factor, y: Factor) -> Places:
    mean = run.outcomes[name].mean
    columns, rows = (np.argsort(each.numbers or range(len(each))) for each in (x, y))
    cells = axes.pcolormesh(
        np.arange(len(x)),
        np.arange(len(y)),
        mean[grid][np.ix_(rows, columns)],
        cmap=_SHADES,
        vmin=np.nanmin(mean),
        vmax=np.nanmax(mean),
        rasterized=grid.size > MOST_MARKS,
    )
    axes.figure.colorbar(cells, ax=axes).ax.locator_params(nbins=5)
    for axis, factor, order in ((axes.xaxis, x, columns), (axes.yaxis, y, rows)):
        ticks = np.arange(0, len(factor), math.ceil(len(factor) / _MOST_TICKS))
        axis.set_ticks(ticks, row_labels([factor.levels[place] for place in order[ticks]]))
        axis.set_label_text(wrapped(factor.name, 36))
    if sum(len(label.get_text()) + 1 for label in axes.get_xticklabels()) > 30:
        axes.tick_params("x", labelrotation=90)
    axes.grid(False)
    return columns.argsort(), rows.argsort()[:, None]
