"""The report of a run."""

import itertools
from pathlib import Path

import pandas as pd

from cogserve.report.page import Block, Code, Section, Table, number, with_interval, write_page
from cogserve.report.runs.inspections import inside_section
from cogserve.report.runs.learning import learning_plot, lines_of, training_plot, views_of
from cogserve.report.runs.networks import verdict
from cogserve.report.runs.outcomes import Run
from cogserve.report.runs.settings import spec_text
from cogserve.report.runs.sweep import sweep_plot
from cogserve.storage.results import Results
from cogserve.wording import counted

_MOST_VERDICTS = 8
_MOST_SIDE_BY_SIDE = 3
_MOST_MEASURES = 40


def write_report(folder: Path, results: Results) -> None:
    run, spec = Run(results), results.manifest["spec"]
    lines = lines_of(run)
    conditions = f"each of {len(run.labels):,} conditions" if run.factors else "one condition"
    participants = counted(run.participants, "simulated participant")
    design = f"{participants} in {conditions} of the {spec['task']['kind']} task. Seed {spec['seed']}."
    sweep = [sweep_plot(run)] if run.factors else []
    sections = [Section("Summary", [design, *results.notes, *_truth_tables(run), *sweep, *_summary(run)])]
    if results.has("training") and (training := training_plot(run, lines)).panels:
        sections.append(Section("Training before play", [training]))
    for phase in run.phases:
        title = f"Phase: {phase}" if len(run.phases) > 1 else "Learning"
        sections.append(Section(title, [learning_plot(run, phase, by, lines) for by in views_of(run, phase)]))
    sections.append(inside_section(run))
    sections.append(Section("The spec, with every default filled in", [Code(spec_text(results.manifest))]))
    write_page(folder / "report.html", spec["name"], run.answer(), sections)


def verdicts(results: Results) -> list[str]:
    """What a run came to, in sentences."""
    run = Run(results)
    return [run.answer(), *_truth_tables(run)]


def _truth_tables(run: Run) -> list[str]:
    """Whether networks learned theirs, in the best conditions."""
    spec, people = run.results.manifest["spec"], run.results.participants
    if "learned" not in people:
        return []
    agents = [spec["agent"] or spec["agents"][each["agent"]] for each in run.results.manifest["conditions"]]
    networks = [each for each in run.order if agents[each]["kind"] == "boolean_net"]
    last = people[people["phase"] == run.phases[-1]]
    sentences = [
        f"{run.labels[each]}: {verdict(last[last['condition'] == each + 1])}"
        for each in networks[:_MOST_VERDICTS]
    ]
    if len(networks) > _MOST_VERDICTS:
        sentences.append(f"For the other {len(networks) - _MOST_VERDICTS:,}, see 'learned' in summary.csv.")
    return sentences


def _summary(run: Run) -> list[Block]:
    names = list(dict.fromkeys([run.headline, *(name for name, each in run.outcomes.items() if each.varies)]))
    same = [f"{name} is {number(each.mean[0])}" for name, each in run.outcomes.items() if name not in names]
    shown = names if len(run.labels) <= _MOST_SIDE_BY_SIDE else names[:_MOST_MEASURES]
    source, notes = "summary.csv", ["The table has means over participants, with 95% intervals."]
    if run.factors:
        notes.append(f"The best comes first, and gaps are in {run.headline}.")
    if len(run.labels) > 2:
        notes.append(f"Their intervals allow for {len(run.labels) - 1:,} comparisons.")
    if any(each.tested for each in run.outcomes.values()):
        source += " and evaluations.parquet"
        notes.append(
            "A last test is each participant's last greedy test between epochs. The other means are over all "
            "episodes, including those before anything was learned."
        )
    if same:
        notes.append(f"For everybody, {', '.join(same)}.")
    if len(shown) < len(names):
        notes.append(f"{len(names) - len(shown):,} more measures are left out here: see {source}.")
    return [" ".join(notes), Table(_table(run, shown), source)]


def _table(run: Run, names: list[str]) -> pd.DataFrame:
    """A few conditions make its columns, and many its rows."""
    headings = names.copy()
    rows = [[run.outcomes[name].text(each) for name in names] for each in run.order]
    if run.factors:
        headings[1:1], rows[0][1:1] = ["behind the best", "told apart"], ["", ""]
        for each, row in zip(run.order[1:], rows[1:], strict=True):
            row[1:1] = [with_interval(*(end[each] for end in run.gaps)), "no" if run.close[each] else "yes"]
    if len(run.labels) <= _MOST_SIDE_BY_SIDE:
        labels = [run.labels[each] for each in run.order]
        return pd.DataFrame(zip(headings, *rows, strict=True), columns=["measure", *labels])
    levels = list(itertools.product(*(factor.levels for factor in run.factors)))
    return pd.DataFrame(
        [[*levels[each], *row, each + 1] for each, row in zip(run.order, rows, strict=True)],
        columns=[*(factor.name for factor in run.factors), *headings, "condition"],
    )
