"""The figures of the reports, for a notebook or a paper.

Each function takes what `run`, `fit` or `recover` returned, and returns a matplotlib figure. `width` is
`"single"` or `"double"`, for a journal's columns, or a number of inches. `ax` is your own axes to draw on
instead, one for each panel. `panels` chooses among a figure's panels by name.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

from matplotlib.figure import Figure

from cogserve.fitting.fit import Fits
from cogserve.fitting.hierarchical.fit import HierarchicalFits
from cogserve.fitting.hierarchical.power import Power
from cogserve.fitting.recovery import Recovered
from cogserve.replications.stored import Replication
from cogserve.replications.study import plots_of
from cogserve.report.fits.checks import checks_plot
from cogserve.report.fits.common import best_first
from cogserve.report.fits.comparison import comparison_of
from cogserve.report.fits.differences import differences_plot
from cogserve.report.fits.latex import tabular
from cogserve.report.fits.people import person_plot
from cogserve.report.new_people import shortfalls_plot
from cogserve.report.plots import Names, chosen
from cogserve.report.power import power_plot, studies_plot
from cogserve.report.recovery import confusion_plot, recovery_plot
from cogserve.report.rendering import Where, Width, figure_of
from cogserve.report.runs import networks
from cogserve.report.runs.learning import By, learning_plot, lines_of, training_plot, views_of
from cogserve.report.runs.outcomes import Run
from cogserve.report.runs.strategy import decision_tree
from cogserve.report.runs.sweep import sweep_plot
from cogserve.storage.results import Results
from cogserve_specs.base import InputError

__all__ = [
    "checks",
    "comparison",
    "comparison_latex",
    "confusion",
    "differences",
    "dynamics",
    "learning_curves",
    "person",
    "power",
    "recovery",
    "replication",
    "shortfalls",
    "strategy",
    "studies",
    "sweep",
    "training",
    "wiring",
]

_Kind = TypeVar("_Kind")
_MADE_BY: dict[type, str] = {
    Results: "a run",
    Fits: "a fit",
    HierarchicalFits: "a hierarchical fit",
    Recovered: "a recovery study",
    Power: "a power study",
    Replication: "a replication",
}


def learning_curves(
    results: Results,
    measures: Names = None,
    *,
    by: By | None = None,
    phase: str | None = None,
    conditions: Sequence[int] | None = None,
    ax: Where = None,
    width: Width = None,
) -> Figure:
    """A panel for each measure, such as `"reward"` or `"share_risky"`, and a line for each condition.

    `by` is `"step"`, `"episode"` or `"test"`, and by default as in the report's first figure of the `phase`,
    which is by default the first. `conditions` are the numbers of up to eight to draw.
    """
    run = Run(_checked(results, Results))
    phase = _one(phase, run.phases, "phase")
    by = by or next(iter(views_of(run, phase)), "step")
    return figure_of(learning_plot(run, phase, by, lines_of(run, conditions), measures), ax, width)


def sweep(results: Results, measures: Names = None, *, ax: Where = None, width: Width = None) -> Figure:
    """Every condition's mean of each measure. By default of the one that the report ranks them by."""
    run = Run(_checked(results, Results))
    return figure_of(sweep_plot(run, run.headline if measures is None else measures), ax, width)


def training(
    results: Results,
    measures: Names = None,
    *,
    conditions: Sequence[int] | None = None,
    ax: Where = None,
    width: Width = None,
) -> Figure:
    """What agents learned before play, with a panel for each measure."""
    if not _checked(results, Results).has("training"):
        raise InputError("this run's agents learned nothing before play")
    run = Run(results)
    return figure_of(training_plot(run, lines_of(run, conditions)).only(measures), ax, width)


def strategy(results: Results, condition: int = 1, *, ax: Where = None, width: Width = None) -> Figure:
    """The first participant's tree of weighings, on the balls task."""
    return figure_of(decision_tree(_inspected(results, "balls", condition)["cases"]), ax, width)


def wiring(
    results: Results, condition: int = 1, *, panels: Names = None, ax: Where = None, width: Width = None
) -> Figure:
    """The first participant's Boolean network."""
    plot = networks.wiring_diagram(_inspected(results, "boolean_net", condition))
    return figure_of(plot.only(panels), ax, width)


def dynamics(
    results: Results, condition: int = 1, *, panels: Names = None, ax: Where = None, width: Width = None
) -> Figure:
    """That network's states over time, `"before"` and `"after"` learning."""
    return figure_of(networks.raster(_inspected(results, "boolean_net", condition)).only(panels), ax, width)


def comparison(fits: Fits, *, panels: Names = None, ax: Where = None, width: Width = None) -> Figure:
    """The models beside chance: by BIC, left-out likelihood or new people, as the fit compared them."""
    return figure_of(comparison_of(_checked(fits, Fits)).plot.only(panels), ax, width)


def comparison_latex(fits: Fits) -> str:
    """The report's table of models, as a `tabular` that needs the package booktabs."""
    return tabular(comparison_of(_checked(fits, Fits)).table)


def checks(
    fits: Fits,
    models: Names = None,
    *,
    group: str | None = None,
    panels: Names = None,
    ax: Where = None,
    width: Width = None,
) -> Figure:
    """The data beside fitted agents that play freely. `group` is for a hierarchical fit with groups."""
    rows, known = _checked(fits, Fits).checks, best_first(fits)
    if "group" in rows:
        groups = list(rows.group.unique())
        if group is None and len(groups) > 1:
            raise InputError(f"say which group: {', '.join(map(repr, groups))}")
        rows = rows[rows.group == _one(group, groups, "group")]
    elif group is not None:
        raise InputError("this fit has no groups")
    plot = checks_plot(fits, rows, known if models is None else chosen(models, known, "model"))
    return figure_of(plot.only(panels), ax, width)


def person(
    fits: Fits, participant: object = None, model: str | None = None, *, ax: Where = None, width: Width = None
) -> Figure:
    """One person's choices over a model's probabilities, by default those of the best for them."""
    return figure_of(person_plot(_checked(fits, Fits), participant, model), ax, width)


def differences(
    fits: HierarchicalFits,
    model: str | None = None,
    *,
    panels: Names = None,
    ax: Where = None,
    width: Width = None,
) -> Figure:
    """For each parameter, the people of each group and the differences. By default under the best model."""
    model = _one(model, _checked(fits, HierarchicalFits).models, "model")
    return figure_of(differences_plot(fits, model).only(panels), ax, width)


def shortfalls(fits: Fits, *, ax: Where = None, width: Width = None) -> Figure:
    """On which kinds of trial each model predicts new people worse."""
    if not (board := _checked(fits, Fits).leaderboard):
        raise InputError("this figure is of a fit with new_people=True")
    return figure_of(shortfalls_plot(board), ax, width)


def confusion(recovered: Recovered, *, panels: Names = None, ax: Where = None, width: Width = None) -> Figure:
    """Which model fits each model's simulated participants best, by `"bic"` and by `"aic"`."""
    return figure_of(confusion_plot(_checked(recovered, Recovered)).only(panels), ax, width)


def recovery(
    recovered: Recovered,
    model: str | None = None,
    *,
    panels: Names = None,
    ax: Where = None,
    width: Width = None,
) -> Figure:
    """Estimates against the truth, with a panel for each parameter. By default of the first model."""
    model = _one(model, list(_checked(recovered, Recovered).recovery.model.unique()), "model with parameters")
    return figure_of(recovery_plot(recovered, model).only(panels), ax, width)


def power(study: Power, *, ax: Where = None, width: Width = None) -> Figure:
    """How often each difference between two groups is found."""
    return figure_of(power_plot(_checked(study, Power)), ax, width)


def studies(
    study: Power, model: str | None = None, *, panels: Names = None, ax: Where = None, width: Width = None
) -> Figure:
    """Every simulated study's interval, with a panel for each parameter. By default of the first model."""
    model = _one(model, list(_checked(study, Power).power.model.unique()), "model")
    return figure_of(studies_plot(study, model).only(panels), ax, width)


def replication(
    results: Replication, number: int = 1, *, panels: Names = None, ax: Where = None, width: Width = None
) -> Figure:
    """A figure of a study's report, counting from 1. `cogserve.Results(DIR)` opens the study."""
    plots = plots_of(_checked(results, Replication).folder, results.manifest)
    if not 1 <= number <= len(plots):
        raise InputError(f"there is no figure {number}: this study's report has {len(plots)}")
    return figure_of(plots[number - 1].only(panels), ax, width)


def _checked(results: _Kind, kind: type) -> _Kind:
    if not isinstance(results, kind):
        raise InputError(
            f"this takes the results of {_MADE_BY[kind]}, and was given a {type(results).__name__}"
        )
    return results


def _one(name: str | None, known: list[str], what: str) -> str:
    """By default the first."""
    if not known:
        raise InputError(f"there is no {what}")
    return known[0] if name is None else chosen(name, known, what)[0]


def _inspected(results: Results, kind: str, condition: int) -> Any:
    for each in _checked(results, Results).inspections:
        if (each["kind"], each["condition"]) == (kind, condition):
            return each["found"]
    raise InputError(f"this run has no look inside {kind} for condition {condition}")
