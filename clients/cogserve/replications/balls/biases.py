"""Tables I and III, and Figures 4 and 5: how simple the networks' weighings are, beside people's."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cogserve.replications.balls import claims, experiments
from cogserve.replications.balls.parts import CONTROL, LEARNING, estimate
from cogserve.replications.study import Part, Study
from cogserve.replications.verdicts import off
from cogserve.report.page import Section
from cogserve.report.plots import COLOURS, Key, Plot
from cogserve.storage.summary import COUNT, SHARE, Bounds, interval, margin
from cogserve.transport.cohorts import Environment
from cogserve.transport.connections import Services
from cogserve_specs.tasks.balls import BallsSpec

FEW_PRETRAINED = 4


def indices(study: Study) -> Part:
    rows = [
        {
            "index": index,
            "weighing": weighing,
            "paper": published,
            "ours": _second_weighing(study, weighing)[index],
        }
        for index, weighing, published in claims.TABLE_I
    ]
    table = pd.DataFrame(rows)
    meaning = "Complexity counts the labels on each pan. Asymmetry counts those that are on just one."
    agreeing = claims.INDICES.given(int((table["paper"] == table["ours"]).sum()), control=None)
    return Part([agreeing], [Section("Table I: complexity and asymmetry", [meaning, table])], {})


def _second_weighing(study: Study, weighing: str) -> dict[str, float]:
    """The task's outcomes for a weighing, made after an opening that leaves the labels it needs."""
    only = np.zeros(1, np.int64)
    with Environment(
        Services(dict(study.connect))["environment"], BallsSpec(), np.zeros(1, np.uint64)
    ) as task:
        view = task.reset(only, 1, cases=only)
        for label in ("6U v 6U" if weighing == "3LN v 3LN" else "4U v 4U", weighing):
            offered = task.options.labels[task.options.offered(view)]
            feedback, view, _ = task.act(only, np.array([offered.index(label)]))
        assert feedback.outcomes is not None
        return dict(zip(task.task.outcomes, feedback.outcomes[0], strict=True))


def biases(study: Study) -> Part:
    count = experiments.NETWORKS if study.full else FEW_PRETRAINED
    plain = study.run("first-epoch", experiments.first_epoch(experiments.MANY_NETWORKS))
    pretrained = study.run("pretraining", experiments.first_epoch(count, pretraining={}))
    groups = {
        f"{name}{suffix}": (results, condition)
        for name, results in (("networks", plain), ("pre-trained", pretrained))
        for suffix, condition in (("", LEARNING), (", learning off", CONTROL))
    }
    means = {name: _of(results.participants, condition) for name, (results, condition) in groups.items()}
    trials = {name: _of(results.trials, condition) for name, (results, condition) in groups.items()}
    recruits = pretrained.training.groupby(["condition", "participant"])["recruits"].max()
    for name, condition in ("pre-trained", LEARNING), ("pre-trained, learning off", CONTROL):
        means[name] = means[name].assign(pretraining_recruits=recruits[condition].to_numpy())

    findings = [
        claim.given(
            *interval(means["networks"][measure], _bounds(measure)),
            control=off(means["networks, learning off"][measure].mean()),
        )
        for measure, claim in claims.TABLE_III.items()
    ]
    # What is learned here is learned in pre-training, so the control has neither that nor learning in play.
    untrained = means["networks, learning off"].assign(pretraining_recruits=0)
    findings += [
        claim.given(
            *interval(means["pre-trained"][measure], _bounds(measure)), control=off(untrained[measure].mean())
        )
        for measure, claim in claims.PRETRAINED.items()
    ]
    table = pd.DataFrame(
        [
            {"players": "people (paper)"} | {name: f"{value:g}" for name, value in claims.PEOPLE.items()},
            {"players": "networks (paper)"} | {m: f"{c.published}" for m, c in claims.TABLE_III.items()},
            *(
                {"players": f"{name} ({len(rows)})"}
                | {measure: estimate(rows[measure], _bounds(measure)) for measure in claims.PEOPLE}
                for name, rows in means.items()
            ),
        ]
    )
    size = (
        ""
        if study.full
        else f" That is slow, so only {count} in each condition were; --full runs the paper's 20."
    )
    notes = (
        "Measured during the first epoch, before the network has trained on anything it played. Compare "
        "the rows with learning off: these figures describe how an untrained network explores, and are no "
        "evidence of learning. Pre-trained networks first went through all 5,671,911 actions, in batches "
        f"of 100,000.{size}"
    )
    per_network = (
        pd.concat(means, names=["players"]).reset_index(level=0).drop(columns=["condition", "phase"])
    )
    sections = [Section("Table III and pre-training: the first epoch", [notes, table, _by_weighing(trials)])]
    return Part(findings, sections, {"first_epoch": per_network})


def _bounds(measure: str) -> Bounds:
    return SHARE if measure == "accuracy" else COUNT


def _of(table: pd.DataFrame, condition: int) -> pd.DataFrame:
    return table[table["condition"] == condition]


def _by_weighing(groups: dict[str, pd.DataFrame]) -> Plot:
    keys = [
        Key(name, COLOURS[place // 2], "os"[place % 2], "-:"[place % 2]) for place, name in enumerate(groups)
    ]
    people = Key("people, overall", COLOURS[6], line="--")

    def draw(title: str, correct: bool, axes: Axes) -> None:
        for place, (key, trials) in enumerate(zip(keys, groups.values(), strict=True)):
            solved = trials.groupby(["participant", "episode"])["reward"].transform("last") > 0
            wide = trials[solved == correct].pivot_table(
                index="participant", columns="step", values="complexity"
            )
            x = wide.columns.to_numpy() + 0.04 * (place - 1.5)
            axes.errorbar(x, wide.mean(), margin(wide.std(), wide.count()), **key.style)
        axes.axhline(claims.PEOPLE["complexity"], linewidth=1, **people.style)
        axes.set(title=title, xlabel="weighing", ylabel="complexity", xticks=[1, 2, 3], ylim=(1.5, 3.6))

    panels = {
        "errors": partial(draw, "Figure 4: errors", False),
        "correct": partial(draw, "Figure 5: correct", True),
    }
    return Plot(
        panels,
        "Means and 95% intervals across networks, by whether the episode ended in the right answer.",
        [*keys, people],
    )
