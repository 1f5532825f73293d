"""The report of a hierarchical fit, and its figures as files for a paper."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from cogserve.fitting.comparison import MOST_PARETO_K
from cogserve.fitting.hierarchical.convergence import MOST_PERSON_RHAT, MOST_RHAT
from cogserve.fitting.hierarchical.fit import HierarchicalFits, studies_of
from cogserve.fitting.hierarchical.study import NINETY_FIVE, Study
from cogserve.fitting.hierarchical.summary import interval_text
from cogserve.report.fits.checks import checks_plot, verdicts
from cogserve.report.fits.common import finish_report, title_of, what_was_fitted
from cogserve.report.fits.comparison import Comparison, by_left_out, comparison_of
from cogserve.report.fits.differences import differences_plot
from cogserve.report.new_people import leaderboard_sections
from cogserve.report.page import Block, Section, Table, number, with_interval
from cogserve.report.plots import Plot
from cogserve.report.rendering import save_pdf
from cogserve.transport.connections import Services
from cogserve.wording import sentences

_NEVER_CERTAIN = {"0.0%": "under 0.1%", "100.0%": "over 99.9%"}


def write_report(folder: Path, results: HierarchicalFits) -> None:
    spec, best = results.spec, results.models[0]
    study_of = {study.title: study for study in studies_of(spec, results.data, results.design, Services({}))}
    figures = {model: differences_plot(results, model) for model in results.models}
    save_pdf(figures[best], folder / "population.pdf")
    top = [
        figures[best],
        " ".join([f"{what_was_fitted(results)}.", *results.design.notes, f"Seed {spec.seed}."]),
        *_differences(results, best),
    ]
    sections = [
        Section("Differences" if results.finding() else "The population", top),
        *(leaderboard_sections(folder, results.leaderboard) if results.leaderboard else []),
        Section("Comparison of models", list(_comparison(by_left_out(results), results))),
        *_checks(results, folder),
        *(
            Section(
                f"Population: {model}",
                [*_other_view(results, model, figures), *_population(results, study_of[model])],
            )
            for model in results.models
        ),
        Section("Convergence", list(_convergence(results))),
    ]
    answer = sentences(*results.warnings(), results.finding(), comparison_of(results).answer)
    title = title_of(spec, "Hierarchical fit")
    finish_report(
        folder, results, title if results.converged else f"Not converged: {title}", answer, sections
    )


def _differences(results: HierarchicalFits, model: str) -> Iterator[Block]:
    rows = results.differences[results.differences.model == model]
    if rows.empty:
        return
    table = pd.DataFrame(
        {
            "parameter": rows.parameter,
            "contrast": rows.contrast,
            "difference [95%]": _intervals(rows),
            "in spreads": rows.in_spreads.map("{:.2f}".format),
            "chance above 0": rows.chance_above_zero.map("{:.1%}".format).replace(_NEVER_CERTAIN),
            "clear": np.where(rows.excludes_zero, "yes", ""),
        }
    )
    yield Table(table, "differences.csv")
    yield (
        "A difference is between median people, and is called clear if its 95% interval leaves out 0. Were "
        f"there none at all, up to {len(rows) / 20:.2g} of these {len(rows)} would be expected to look so. "
        "One that is not clear may still be as large as its interval allows. In spreads, it is like Cohen's "
        "d."
    )


def _other_view(results: HierarchicalFits, model: str, figures: dict[str, Plot]) -> list[Block]:
    """A model's finding and figure, unless it is the best, whose own are at the top of the page."""
    return [] if model == results.models[0] else [*filter(None, [results.finding(model)]), figures[model]]


def _comparison(comparison: Comparison, results: HierarchicalFits) -> Iterator[Block]:
    yield from (comparison.table, comparison.explanation, comparison.plot)
    if results.comparison.doubtful.any():
        yield (
            f"A person is doubtful if Pareto's k is over {MOST_PARETO_K}: they bear so much on the "
            "population that their NLL is likely to be too low."
        )


def _checks(results: HierarchicalFits, folder: Path) -> Iterator[Section]:
    by_group = results.checks.groupby("group", sort=False)
    for place, (group, checks) in enumerate(by_group, 1):
        plot = checks_plot(results, checks, results.models)
        save_pdf(plot, folder / ("checks.pdf" if by_group.ngroups == 1 else f"checks-{place}.pdf"))
        explanation, table = verdicts(checks, results.models)
        yield Section(
            f"Predictive checks: {group}",
            [plot, table, *([explanation] if place == 1 else [])],
        )


def _population(results: HierarchicalFits, study: Study) -> Iterator[Block]:
    rows, model = results.population[results.population.model == study.title], study.job.group.model
    yield pd.DataFrame(
        {
            "parameter": rows.parameter,
            "term": rows.term,
            "mean [95%]": _intervals(rows),
            "R-hat": rows.rhat.map("{:.3f}".format),
            "effective draws": rows.ess.round(),
        }
    )
    fixed = " ".join(f"{name} is {value}." for name, value in model.fixed.items())
    yield (
        "Typical is the median person, and spread is half the way from the 16th to the 84th in a hundred. "
        f"Choice rule: {model.agent().choice_rule}. {fixed} People are normal on a scale where a standard "
        "normal covers a parameter's range, and the last two priors are on that scale."
    )
    scale, prior, size = study.scale, study.prior, len(study.scale.names)
    centre, reach = prior.effect_mean[:size, 0], NINETY_FIVE * prior.effect_deviation[:size, 0]
    yield pd.DataFrame(
        {
            "parameter": scale.names,
            "range": [
                f"{number(low)} to {number(high)}" for low, high in zip(scale.low, scale.high, strict=True)
            ],
            "prior of typical [95%]": map(
                with_interval, *(scale.values(centre + way * reach) for way in (0, -1, 1))
            ),
            "of spread": [f"half-normal({number(each.spread)})" for each in study.stated_priors],
            "of a difference": [f"normal(0, {number(each.effect)})" for each in study.stated_priors],
        }
    )


def _convergence(results: HierarchicalFits) -> Iterator[Block]:
    table = results.convergence
    yield (
        f"A fit has converged once every term has an R-hat under {MOST_RHAT} and "
        f"{results.spec.sampling.effective_draws:,} effective draws in its bulk and tails, and every "
        f"person's R-hat is under {MOST_PERSON_RHAT}."
    )
    yield pd.DataFrame(
        {
            "model": table.model,
            "converged": np.where(table.converged, "yes", "NO"),
            "worst R-hat": table.rhat.map("{:.3f}".format),
            "of a person": table.person_rhat.map("{:.3f}".format),
            "fewest effective draws": table.ess.round(),
            "chains": table.chains,
            "draws of each": table.draws.map("{:,}".format),
        }
    )


def _intervals(rows: pd.DataFrame) -> list[str]:
    return list(map(interval_text, rows["mean"], rows.low, rows.high))
