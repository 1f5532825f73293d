"""Predictive checks, drawn from their table alone: a panel for each plot that the task asks for."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cogserve.fitting.checks import SMALLEST_MISS
from cogserve.fitting.fit import Fits
from cogserve.report.page import Block
from cogserve.report.plots import COLOURS, Key, Plot, wrapped
from cogserve.wording import sentences
from cogserve_specs.fit import OBSERVED

_MODEL_COLOURS = (*COLOURS[:6], COLOURS[7], "#882255")


def checks_plot(results: Fits, checks: pd.DataFrame, models: Sequence[str]) -> Plot:
    """`checks` are the fit's, or one group's. The models are in order of merit."""
    keys = [Key(OBSERVED, "black", "o"), *map(Key, models, _MODEL_COLOURS)]
    parameters = (
        "draws from each person's posterior" if results.spec.hierarchical else "the fitted parameters"
    )
    caption = [
        f"The data (black lines, grey bars) beside agents that play freely with {parameters}, "
        "each on the design that its participant faced."
    ]
    if checks.low.notna().any():
        caption.append("Bands and whiskers are 95% intervals across participants.")
    if len(models) > (drawn := len(_MODEL_COLOURS)):
        caption.append(f"The best {drawn} of the {len(models)} models are drawn; checks.csv has them all.")
    shares = checks.measure[checks.measure.str.startswith("share of ")].nunique()
    if 0 < shares < (options := len(results.data.labels)):
        caption.append(
            f"Shares are of the {shares} most chosen of {options:,} options; "
            "regressors.parquet has every choice."
        )
    by_panel = checks[checks["mean"].notna()].groupby("panel", sort=False)
    panels = {str(title): partial(_panel, str(title), rows, keys) for title, rows in by_panel}
    return Plot(panels, sentences(*caption), keys)


def verdicts(checks: pd.DataFrame, models: Sequence[str]) -> Iterator[Block]:
    yield (
        f"A check is missed if the data differ from the agents by over {SMALLEST_MISS}, and by more than the "
        f"agents' own repeats make likely. {checks.attrs.get('note', '')}"
    )
    seen, rows = checks[checks.source == OBSERVED]["mean"].to_numpy(), []
    for model in models:
        own = checks[checks.source == model].assign(seen=seen).dropna(subset="seen")
        worst = ""
        if len(missed := own[own.missed]):
            row = missed.iloc[(missed["mean"] - missed.seen).abs().argmax()]
            where = f", {row.axis} {row.first_trial}-{row.last_trial}" if isinstance(row.axis, str) else ""
            worst = f"{row.measure}{where}: {row['mean']:.2f} against the data's {row.seen:.2f}"
        rows.append(
            {"model": model, "checks missed": f"{len(missed)} of {len(own)}", "the widest miss": worst}
        )
    yield pd.DataFrame(rows)


def _panel(title: str, rows: pd.DataFrame, keys: Sequence[Key], axes: Axes) -> None:
    curve, colours = rows[rows.axis.notna()], {key.label: key.colour for key in keys}
    (_curves if len(curve) else _bars)(axes, curve if len(curve) else rows, colours)
    axes.set_title(wrapped(title))


def _curves(axes: Axes, rows: pd.DataFrame, colours: dict[str, str]) -> None:
    for source, colour in colours.items():
        own, observed = rows[rows.source == source], source == OBSERVED
        middle = (own.first_trial + own.last_trial) / 2
        axes.plot(middle, own["mean"], "o-" if observed else "-", color=colour, zorder=3 + observed)
        axes.fill_between(middle, own.low, own.high, color=colour, alpha=0.16 if observed else 0.07, lw=0)
    axes.set_xlabel(rows.axis.iloc[0])
    axes.locator_params("x", nbins=5, integer=True)


def _bars(axes: Axes, rows: pd.DataFrame, colours: dict[str, str]) -> None:
    measures = pd.Index(rows.measure.unique())
    for number, (source, colour) in enumerate(colours.items()):
        own = rows[rows.source == source]
        place = measures.get_indexer(pd.Index(own.measure))
        whiskers = np.nan_to_num([own["mean"] - own.low, own.high - own["mean"]])
        if source == OBSERVED:
            axes.bar(place, own["mean"], color="#d9dee5", yerr=whiskers)
        else:
            offset = 0.7 * ((number - 0.5) / (len(colours) - 1) - 0.5)
            axes.errorbar(place + offset, own["mean"], whiskers, fmt="o", ms=3, lw=1, color=colour)
    columns = zip(*(name.split(" ")[:-1] for name in measures), strict=False)
    shared = " ".join(words[0] for words in takewhile(lambda words: len(set(words)) == 1, columns))
    labels, room = [name.removeprefix(shared).strip() for name in measures], 38 // len(measures)
    upright = max(len(word) for label in labels for word in label.split()) > room
    labels = [wrapped(label, 16, 2) if upright else wrapped(label, room, 4) for label in labels]
    axes.set_xticks(range(len(measures)), labels, rotation=90 * upright)
    if np.fmin(rows.low, rows["mean"]).min() > 0.5:  # as stay probabilities are drawn
        axes.set_ylim(bottom=0.5)
