"""The leaderboard of predictions for new people, and the report of a fit that made only that."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from cogserve.fitting.new_people.fit import PredictedFits
from cogserve.fitting.new_people.leaderboard import Leaderboard
from cogserve.report.fits.checks import checks_plot, verdicts
from cogserve.report.fits.common import best_first, finish_report, title_of, what_was_fitted
from cogserve.report.fits.comparison import by_new_people
from cogserve.report.page import Block, Section, number, with_interval
from cogserve.report.plots import Plot, draw_cells, height_of_rows
from cogserve.report.rendering import save_pdf
from cogserve_specs.fit import CHANCE


def write_report(folder: Path, results: PredictedFits) -> None:
    assert results.leaderboard
    spec, board = results.spec, results.leaderboard
    sections = leaderboard_sections(folder, board, f"{what_was_fitted(results)}. Seed {spec.seed}.")
    if models := best_first(results):
        checks = checks_plot(results, results.checks, models)
        save_pdf(checks, folder / "checks.pdf")
        sections.append(Section("Predictive checks", [checks, *verdicts(results.checks, models)]))
    sections += [
        Section(f"What {model} learned", list(_learned(results, board, model)))
        for model in board.new_people.model
    ]
    title = title_of(spec, "Predicting new people")
    finish_report(folder, results, title, by_new_people(board).answer, sections)


def leaderboard_sections(folder: Path, board: Leaderboard, *first: Block) -> list[Section]:
    comparison = by_new_people(board)
    save_pdf(comparison.plot, folder / "new_people.pdf")
    return [
        Section("The leaderboard", [*first, comparison.plot, comparison.table, comparison.explanation]),
        Section("Where each falls short", [shortfalls_plot(board)]),
    ]


def shortfalls_plot(board: Leaderboard) -> Plot:
    rows = board.shortfalls[(board.shortfalls.model != CHANCE) | (board.shortfalls.model.nunique() == 1)]
    gaps = rows.pivot(index="model", columns="trials", values="nll_above").loc[
        rows.model.unique(), rows.trials.unique()
    ]
    counts = rows.drop_duplicates("trials").choices
    names = [
        f"{textwrap.fill(kind, 10)}\n({count:,})" for kind, count in zip(gaps.columns, counts, strict=True)
    ]

    def draw(axes: Axes) -> None:
        reach = max(float(np.quantile(np.abs(gaps), 0.9)), 0.02)
        draw_cells(axes, gaps, "{:+.3f}", reach, cmap="RdBu_r", vmin=-1.6 * reach, vmax=1.6 * reach)
        axes.set_xticks(range(len(names)), names)

    return Plot(
        {"shortfalls": draw},
        f"Nats a choice above those of {rows.versus.iloc[0]}, by kind of trial, with the number of choices. "
        "Red is worse. The last two go by what the person did, so a gain on one can be a loss on the other.",
        height=height_of_rows(list(gaps.index), 1),
        width=1.6 + 0.72 * len(names),
    )


def _learned(results: PredictedFits, board: Leaderboard, model: str) -> Iterator[Block]:
    if len(rows := results.population[results.population.model == model]):
        cells = rows.assign(cell=list(map(with_interval, rows["mean"], rows.low, rows.high)))
        table = cells.pivot(index="parameter", columns="term", values="cell").loc[
            rows.parameter.unique(), ["typical", "spread"]
        ]
        yield table.add_suffix(" [95%]").reset_index()
        yield (
            "Typical is the median person, and spread is half the way from the 16th to the 84th in a "
            "hundred. These are rough, with intervals from the folds; --hierarchical samples them."
        )
    elif len(rows := board.folds[board.folds.model == model]):
        chosen = rows.pivot(index="setting", columns="fold", values="value")
        yield (
            chosen.map(lambda value: number(value) if isinstance(value, float) else value)
            .add_prefix("fold ")
            .reset_index()
        )
        yield f"It has no likelihood, so {results.spec.copies} copies followed each person, and voted."
