"""Models side by side, after any kind of fit: the answer, the table and the figure."""

from dataclasses import dataclass
from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from cogserve.fitting.fit import Fits
from cogserve.fitting.hierarchical.fit import HierarchicalFits
from cogserve.fitting.new_people.leaderboard import Leaderboard
from cogserve.report.page import number
from cogserve.report.plots import COLOURS, Plot, height_of_rows, name_rows, wrapped
from cogserve.wording import listed
from cogserve_specs.fit import CHANCE

_ERRORS_APART = 2
"""The paired standard errors that tell two models apart."""
_BIC_APART = 6
"""The gap that does so in one person's BIC. It stands for odds of 20 to 1."""


@dataclass(frozen=True)
class Comparison:
    answer: str
    table: pd.DataFrame
    """Of text, the best model first."""
    explanation: str
    plot: Plot


def comparison_of(results: Fits) -> Comparison:
    """By the criterion that orders `results.comparison`."""
    if results.leaderboard:
        return by_new_people(results.leaderboard)
    return by_left_out(results) if isinstance(results, HierarchicalFits) else by_bic(results)


def by_bic(results: Fits) -> Comparison:
    rows, held_out = results.comparison, results.spec.held_out
    single = results.fits.participant.nunique() == 1  # pooled, or one person
    explanation = [
        "Totals over all trials; lower is better." if single else "Means over participants; lower is better.",
        "NLL is minus the log-likelihood, and ΔBIC is from the best model.",
    ]
    if single:
        answer = _answer("fits best by BIC", rows.model, rows.delta_bic, rows.delta_bic < _BIC_APART, "")
        explanation.append(f"Under {_BIC_APART}, it does not tell two models apart.")
    else:
        people = f"{rows.best_by_bic[0]:,} of the {rows.best_by_bic.sum():,} participants"
        deed = f"fits best by BIC, on average and for {people}"
        answer = _answer(deed, rows.model, rows.delta_bic, ~(rows.delta_bic_low > 0), " per participant")
    if held_out:
        last = f"each person's last {held_out:.0%} of trials"
        explanation.append(f"Held-out NLL is of {last}, under a fit to the rest.")
    if held_out and not single:
        explanation.append("A few overconfident fits can dominate its mean, so read it beside the median.")
    return Comparison(answer, _bic_table(rows, single), " ".join(explanation), _bic_plot(rows, single))


def _bic_table(rows: pd.DataFrame, single: bool) -> pd.DataFrame:
    headings = {"free_parameters": "parameters", "nll": "NLL", "aic": "AIC", "bic": "BIC"}
    headings |= {"delta_bic": "ΔBIC" if single else "ΔBIC [95%]", "held_out_nll": "held-out NLL"}
    if not single:
        headings |= {"held_out_median": "its median", "best_by_bic": "best by BIC for"}
        headings |= {"best_by_aic": "by AIC", "beats_chance_held_out": "beats chance, held out, for"}
    cells: pd.DataFrame = rows.apply(
        lambda column: column.map("{:z,.1f}".format if column.dtype == float else str)
    )
    interval = " [" + cells.delta_bic_low + ", " + cells.delta_bic_high + "]"
    cells["delta_bic"] += interval.where(rows.delta_bic_low < rows.delta_bic_high, "")
    return cells.filter(["model", *headings]).rename(columns=headings)


def _bic_plot(rows: pd.DataFrame, single: bool) -> Plot:
    reach = rows.delta_bic_high - rows.delta_bic
    panels = {"bic": partial(_bars, rows.model, rows.delta_bic, "BIC above the best model's", reach)}
    if not single:
        panels["best_for"] = partial(_bars, rows.model, rows.best_by_bic, "participants best fitted", None)
    if "held_out_nll" in rows:
        panels["held_out"] = partial(
            _bars, rows.model, rows.held_out_median, "held-out NLL" if single else "median held-out NLL", None
        )
    caption = "The models beside chance, in grey."
    if not single:
        caption += " Whiskers are paired 95% intervals."
    return Plot(panels, caption, height=height_of_rows(list(rows.model)), same_y=True)


def by_left_out(results: HierarchicalFits) -> Comparison:
    rows = results.comparison.dropna(subset="left_out_nll").sort_values("left_out_nll").reset_index()
    reach = _ERRORS_APART * rows.delta_se
    table = pd.DataFrame(
        {
            "model": rows.model,
            "NLL": _with_errors(rows.left_out_nll, rows.left_out_nll_se, 1),
            "above the best": ["", *_with_errors(rows.delta, rows.delta_se, 1)[1:]],
            "for each choice": rows.nll_per_choice.map("{:.3f}".format),
            "best for": rows.best_for.map("{:,.0f}".format),
            "doubtful for": rows.doubtful.map("{:,.0f}".format),
        }
    )
    panels = {
        "nll": partial(_bars, rows.model, rows.delta, "NLL above the best model's", reach),
        "best_for": partial(_bars, rows.model, rows.best_for, "participants best predicted", None),
    }
    caption = f"The models beside chance, in grey. Whiskers are {_ERRORS_APART} paired standard errors."
    return Comparison(
        _answer(
            "predicts people best", rows.model, rows.delta, ~(rows.delta > reach), " nats per participant"
        ),
        table,
        "Each person's choices are predicted by the population of the others. NLL is minus their "
        "log-likelihood, as a mean over people, and lower is better. Standard errors count people, and "
        "those of the gaps are paired.",
        Plot(panels, caption, height=height_of_rows(list(rows.model)), same_y=True),
    )


def by_new_people(board: Leaderboard) -> Comparison:
    rows = board.new_people
    scores, best = rows.set_index("model").new_people_nll, rows.model[0]
    close = ~(rows.new_people_delta > _ERRORS_APART * rows.new_people_delta_se)
    answer = "No model predicts new people better than chance."
    if best != CHANCE:
        answer = (
            f"New people are best predicted by {best}, at {scores[best]:.3f} nats a choice, against chance's "
            f"{scores[CHANCE]:.3f}. {_rivals(rows.model, rows.new_people_delta, close, '')}"
        )
    table = pd.DataFrame(
        {
            "model": rows.model,
            "nats a choice": _with_errors(rows.new_people_nll, rows.new_people_se, 4),
            "above the best": ["", *_with_errors(rows.new_people_delta, rows.new_people_delta_se, 4)[1:]],
        }
    )
    if "share_of_predictable" in rows:
        shares = rows.share_of_predictable.map("{:z.0%}".format, na_action="ignore").fillna("")
        table[f"of the way from chance to {next(iter(board.networks))}"] = shares
    caption = f"Whiskers are {_ERRORS_APART} standard errors of the gap to the best."
    if board.networks:
        caption += " The network, in orange, estimates what can be predicted. A good model may beat it."
    return Comparison(
        answer,
        table,
        f"The people are in {board.predictions.fold.nunique()} folds. A model learns from the other folds, "
        "and predicts each choice from that person's earlier trials alone. Lower is better. Standard errors "
        "count people, and those of the gaps are paired.",
        Plot({"new_people": partial(_ranking, board)}, caption, height=height_of_rows(list(rows.model))),
    )


def _answer(deed: str, models: pd.Series, gaps: pd.Series, close: pd.Series, unit: str) -> str:
    if models[0] == CHANCE:
        return f"No model beats chance: {models[1]} comes nearest, {number(gaps[1])}{unit} behind."
    return f"{models[0]} {deed}. {_rivals(models, gaps, close, unit)}"


def _rivals(models: pd.Series, gaps: pd.Series, close: pd.Series, unit: str) -> str:
    lead = f"It leads {models[1]} by {number(gaps[1])}{unit}"
    if rivals := list(models[1:][close[1:]]):
        return f"{lead}, and can't be told apart from {listed(rivals, 'or')}."
    return f"{lead}, and is clearly ahead{' of all the others' if len(models) > 2 else ''}."


def _with_errors(means: pd.Series, errors: pd.Series, digits: int) -> list[str]:
    return [f"{mean:,.{digits}f} ± {error:,.{digits}f}" for mean, error in zip(means, errors, strict=True)]


def _bars(models: pd.Series, values: pd.Series, label: str, reach: pd.Series | None, axes: Axes) -> None:
    colours = [COLOURS[-1] if model == CHANCE else COLOURS[0] for model in models]
    axes.barh(range(len(models)), values, color=colours, xerr=reach)
    name_rows(axes, list(models))
    axes.set_xlabel(wrapped(label, 34))
    axes.locator_params("x", integer=label.startswith("participants"))


def _ranking(board: Leaderboard, axes: Axes) -> None:
    rows = board.new_people[board.new_people.model != CHANCE]
    chance = board.new_people.set_index("model").new_people_nll[CHANCE]
    colours = [COLOURS[1] if model in board.networks else COLOURS[0] for model in rows.model]
    reach = _ERRORS_APART * rows.new_people_delta_se
    bars = axes.barh(range(len(rows)), chance - rows.new_people_nll, color=colours, xerr=reach)
    if "share_of_predictable" in rows and rows.share_of_predictable.notna().all():
        axes.bar_label(bars, rows.share_of_predictable.map("{:z.0%}".format), padding=4)
        axes.margins(x=0.18)
    name_rows(axes, list(rows.model))
    axes.set_xlabel("nats a choice better than chance")
