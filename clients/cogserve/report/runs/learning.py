"""Learning curves. Every condition has a line, and as many as there are colours have a band and a name."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from cogserve.report.plots import COLOURS, FAINT, MOST_MARKS, Key, Names, Plot, chosen, draw_mean, wrapped
from cogserve.report.runs.curves import Curves, Sample, read_curves, read_training
from cogserve.report.runs.outcomes import Outcome, Run
from cogserve.storage.summary import SHARE, bounds_of
from cogserve.wording import sentences
from cogserve_specs.base import InputError

By: TypeAlias = Literal["step", "episode", "test"]

_MOST_PANELS = 13
_MOST_PARTICIPANTS, _MOST_IN_TRAINING, _MOST_IN_GREY = 2000, 100, 25_000
_RANKS = {0: "best", 0.25: "upper quartile", 0.5: "median", 0.75: "lower quartile", 1: "worst"}
_TABLES = {"step": "trials", "episode": "episodes", "test": "evaluations"}
_CAPTIONS = {
    "step": "The reward, and any shares of choices, at each step of an episode.",
    "episode": "Each episode's measures.",
    "test": "Greedy tests between epochs.",
}


@dataclass(frozen=True)
class Lines:
    named: dict[int, Key]  # by condition
    others: Sequence[int]  # which are drawn in grey

    def keys(self) -> list[Key]:
        grey = [Key(f"the other {len(self.others):,} conditions", FAINT)] if self.others else []
        return [*self.named.values(), *grey]

    def sample(self, run: Run, most: int) -> Sample:
        counts = np.zeros(len(run.labels), np.int64)
        counts[list(self.others)] = min(most, max(1, _MOST_IN_GREY // len(run.labels)))
        counts[list(self.named)] = most
        return Sample(counts.clip(max=run.participants))


def lines_of(run: Run, conditions: Sequence[int] | None = None) -> Lines:
    """`conditions` count from 1, as they do in the tables."""
    every = range(len(run.labels))
    if conditions is not None and not (
        0 < len(conditions) <= len(COLOURS) and all(each - 1 in every for each in conditions)
    ):
        raise InputError(f"give up to {len(COLOURS)} conditions, by their numbers from 1 to {len(every)}")
    labels = {
        each: run.labels[each]
        for each in (every if conditions is None else [each - 1 for each in conditions])
    }
    if len(labels) > len(COLOURS):
        ranked = {int(run.order[round(share * every[-1])]): rank for share, rank in _RANKS.items()}
        labels = {each: f"{run.labels[each]} ({rank})" for each, rank in ranked.items()}
    named = {each: Key(label, colour) for (each, label), colour in zip(labels.items(), COLOURS, strict=False)}
    return Lines(named, [each for each in every if each not in named and conditions is None])


def views_of(run: Run, phase: str) -> list[By]:
    """The curves that are worth drawing, the most telling first."""
    own = [each for each in run.outcomes.values() if each.phase == phase]
    one_episode = _most(run, phase, "episodes") == 1
    worthwhile: dict[By, bool] = {
        "episode": not one_episode,
        "test": True,
        "step": one_episode or any(each.measure.startswith("share_") for each in own),
    }
    return [by for by, wanted in worthwhile.items() if wanted and _has(run, phase, by)]


def learning_plot(run: Run, phase: str, by: By, lines: Lines, measures: Names = None) -> Plot:
    table = _TABLES[chosen(by, list(_TABLES), "kind of curve")[0]]
    if not _has(run, phase, by):
        raise InputError(f"this run kept no {table} of the phase {phase}")
    known = _measures(run, phase, by)
    usual = _usual(run, phase, by, list(known))
    names = usual[:_MOST_PANELS] if measures is None else chosen(measures, list(known), "measure")
    axis, sample = "step" if by == "step" else "episode", lines.sample(run, _MOST_PARTICIPANTS)
    last = _longest_episode(run, phase) if by == "step" else _most(run, phase, "episodes")
    path, wanted = run.results.folder / f"{table}.parquet", {name: known[name] for name in names}
    curves = read_curves(path, phase, axis, last, sample, wanted)
    caption = [_CAPTIONS[by]]
    if by != "step" and any(each.varies for each in _outcomes(run, phase, "episodes")):
        caption.append("Later points average only those who had not stopped.")
    if curves.width > 1:
        caption.append(f"Each point covers {curves.width:,} {axis}s.")
    if measures is None and len(usual) > _MOST_PANELS:
        caption.append(
            f"{len(usual) - _MOST_PANELS:,} more measures, such as the shares of options that were chosen "
            f"less, are left out: see {table}.parquet."
        )
    return _plot(run, curves, sample, lines, axis, table, sentences(*caption))


def training_plot(run: Run, lines: Lines) -> Plot:
    sample = lines.sample(run, _MOST_IN_TRAINING)
    curves = read_training(run.results.folder / "training.parquet", sample)
    return _plot(
        run, curves, sample, lines, "iteration", "training", "One that finished keeps its last value."
    )


def _has(run: Run, phase: str, by: By) -> bool:
    return run.results.has(_TABLES[by]) and (
        by != "test" or phase in run.results.evaluations["phase"].unique()
    )


def _outcomes(run: Run, phase: str, measure: str | None = None) -> list[Outcome]:
    own = (each for each in run.outcomes.values() if each.phase == phase and not each.tested)
    return [each for each in own if measure in (None, each.measure)]


def _most(run: Run, phase: str, measure: str) -> int:
    return int(_outcomes(run, phase, measure)[0].values.max())


def _longest_episode(run: Run, phase: str) -> int:
    table, column = ("episodes", "steps") if run.results.has("episodes") else ("trials", "step")
    rows = run.results.table(table, ["phase", column])
    return int(rows[column][rows["phase"] == phase].max())


def _measures(run: Run, phase: str, by: By) -> dict[str, Any]:
    """All that can be drawn, as pyarrow expressions."""
    names = [each.measure for each in _outcomes(run, phase)]
    names = names[names.index("steps") :]
    if by != "step":
        return {name: pc.field(name) for name in names}
    shares = [name for name in names if name.startswith("share_")]
    choices = {name: pc.field("choice") == name.removeprefix("share_") for name in shares}
    return {"reward": pc.field("reward"), **choices}


def _usual(run: Run, phase: str, by: By, names: list[str]) -> list[str]:
    """Those that change. Where there are too many, the options that were chosen least come last."""
    if by != "step":
        names = ["return", *_moving(run, phase, _TABLES[by], [name for name in names if name != "return"])]
    if len(names) <= _MOST_PANELS:
        return names
    means = {each.measure: np.nanmean(each.mean) for each in _outcomes(run, phase)}
    return sorted(names, key=lambda name: -means[name] if name.startswith("share_") else -np.inf)


def _moving(run: Run, phase: str, table: str, measures: list[str]) -> list[str]:
    """Those of the measures that change within any of the first participants."""
    first = [("phase", "==", phase), ("participant", "<=", max(1, 240 // len(run.labels)))]
    keys = ["condition", "participant"]
    rows = pd.read_parquet(run.results.folder / f"{table}.parquet", columns=[*keys, *measures], filters=first)
    by_participant = rows.groupby(keys)
    if by_participant.size().max() == 1:
        return measures
    most_values = by_participant.nunique().max()
    return [name for name in measures if most_values[name] > 1]


def _plot(run: Run, curves: Curves, sample: Sample, lines: Lines, axis: str, table: str, what: str) -> Plot:
    caption = f"{what} Lines are means, and bands are 95% intervals across participants."
    if lines.others:
        caption += f" The conditions in colour are ranked by {run.headline}."
    if counts := np.unique(sample.counts[(sample.counts > 0) & (sample.counts < run.participants)]).tolist():
        sizes = " or ".join(f"{count:,}" for count in counts)
        caption += f" Some lines use a condition's first {sizes} participants; {table}.parquet has them all."
    panels = {name: partial(_draw, curves, name, sample, lines, axis) for name in curves.values}
    return Plot(panels, caption, lines.keys() if len(run.labels) > 1 else [])


def _draw(curves: Curves, name: str, sample: Sample, lines: Lines, axis: str, axes: Axes) -> None:
    values, starts = curves.values[name], sample.starts
    if lines.others:
        means = pd.DataFrame(values).groupby(np.arange(len(sample.counts)).repeat(sample.counts)).mean()
        points = np.dstack(np.broadcast_arrays(curves.x, means.loc[list(lines.others)]))
        dense = len(points) > MOST_MARKS
        axes.add_collection(LineCollection(list(points), colors=FAINT, linewidths=0.5, rasterized=dense))
    bounds = bounds_of(name, values)
    for condition, key in lines.named.items():
        draw_mean(axes, curves.x, values[starts[condition] : starts[condition + 1]], bounds, color=key.colour)
    axes.set(xlabel=axis, ylabel=wrapped(name, 28))
    axes.locator_params("x", nbins=5, integer=True)
    if bounds == SHARE:
        axes.set_ylim(-0.02, 1.02)
