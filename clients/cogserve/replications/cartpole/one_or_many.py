"""Figure 1: one player's demonstrations against many players'."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cogserve.playing.plan import whole_jobs
from cogserve.priming.teaching import check_demonstrations
from cogserve.replications.cartpole.proposals import proposals
from cogserve.replications.study import Findings, Study
from cogserve.replications.verdicts import RANDOM_DEMONSTRATIONS, Claim, Control, Finding
from cogserve.report.page import Section, with_interval
from cogserve.report.plots import COLOURS, Key, Plot
from cogserve.storage.results import Results
from cogserve.storage.summary import interval
from cogserve.transport.connections import Services
from cogserve.wording import counted
from cogserve_specs.experiment import Experiment
from cogserve_specs.files import load

DQN_SINGLE, IBL_SINGLE, DQN_MULTI, IBL_MULTI = "DQN single", "IBL single", "DQN multi", "IBL multi"
PUBLISHED = {DQN_SINGLE: 0.809, IBL_SINGLE: 0.856, DQN_MULTI: 1.05, IBL_MULTI: 2.36}
PUBLISHED_MARGIN = {DQN_SINGLE: 0.3045, IBL_SINGLE: 0.151}

METHODS: dict[str, tuple[dict[str, Any], dict[str, str]]] = {
    "literal": ({"preset": "paper"}, {"single": "one", "multi": "share"}),
    "imitation": ({}, {"single": "one", "multi": "share"}),
    "default": ({}, {"single": "one_informed", "multi": "informed"}),
}
"""The agent's settings, and how it combines players."""

# Tolerances: the paper's own interval where it gives one, else a factor of 1.5; half of each gain.
SCORES = {
    IBL_SINGLE: Claim("Literal IBL, primed by one player: score", 0.856, (0.705, 1.007)),
    DQN_SINGLE: Claim("Literal DQN, primed by one player: score", 0.809, (0.5045, 1.1135)),
    IBL_MULTI: Claim("Literal IBL, primed by many players: score", 2.36, (1.57, 3.54)),
    DQN_MULTI: Claim("Literal DQN, primed by many players: score", 1.05, (0.7, 1.58)),
}
GAINS = {
    (IBL_MULTI, IBL_SINGLE): Claim("Literal IBL's gain from many players, in %", 177, (88, math.inf)),
    (DQN_MULTI, DQN_SINGLE): Claim("Literal DQN's gain from many players, in %", 30, (15, math.inf)),
    (IBL_MULTI, DQN_MULTI): Claim("Literal IBL's lead over DQN with many players, in %", 125, (62, math.inf)),
}
IMPROVED = {
    model: Claim(
        f"{model.split()[0]} with our defaults at least matches the paper's score",
        PUBLISHED[model],
        (PUBLISHED[model], math.inf),
        proposal=True,
        fitted="the defaults were tuned on other simulated players",
    )
    for model in (IBL_MULTI, DQN_MULTI)
}

ABOUT_METHODS = (
    "Literal is the paper's method. Imitation keeps the paper's ways of combining players, with learners "
    "that copy choices: IBL by choice frequency and DQN with a margin loss. Default also removes each "
    "player's lag, and keeps the steps that the players agree on. The control is the same from random key "
    "presses."
)


@dataclass(frozen=True)
class Design:
    sets: int = 5
    volunteers: int = 42
    shortlisted: int = 10
    training_trials: int = 10
    test_episodes: int = 3
    max_steps: int = 10_000
    agents_in_proposals: int = 6

    @property
    def task(self) -> dict[str, Any]:
        return {"kind": "cartpole", "max_steps": self.max_steps}


def replicate(study: Study, design: Design | None = None) -> Findings:
    design = design or Design(sets=20 if study.full else 5)
    tables = {}
    if study.demonstrations:
        sets = [[str(path) for path in study.demonstrations]] * design.sets
        players = count_players(study, sets[0])
        source = (
            f"The demonstrations are your recordings of {counted(players, 'player')}. Intervals are "
            f"over {design.sets} repeats with new samples and weights, so they do not say how other people "
            "would do."
        )
    else:
        sets, tables["simulated_players"] = simulate_players(study, design)
        players, their_score = design.shortlisted, tables["simulated_players"]["training_score"].mean()
        source = (
            "The players are simulated, so no claim about people is tested; the simulated figures stand "
            f"beside the paper's. In each of {design.sets} sets, the best {players} of {design.volunteers} "
            f"were shortlisted by a test trial. Their {design.training_trials} training trials score "
            f"{their_score:.2f} on average. Intervals are over sets."
        )
    models = prime_and_test(study, design, sets, players)
    presses = press_at_random(study, design, players)
    control = prime_and_test(replace(study, folder=study.folder / "control"), design, [presses], players)
    by_control = control.pivot_table("score", "set", ["method", "model"]).mean()
    cap = design.max_steps / 1000
    by_set = models.pivot_table("score", "set", ["method", "model"])
    first_set = models[models["set"] == 1].pivot_table("score", ["model", "teacher"], "method", sort=False)
    floor = float(Results(Path(presses[0])).summary["score"].iloc[0])
    proposed = proposals(study, design.task, sets[0], players, design.agents_in_proposals)
    findings = claims(by_set, by_control, cap, simulated=not study.demonstrations)
    about = (
        "Gupta et al. (2022) primed IBL and DQN with each of ten players, and with a tenth of every player. "
        f"A score is steps / 1000, here at most {cap:g}; random play scores {floor:.3f}. " + source
    )
    return Findings(
        "Cart-pole from demonstrations: one player against many",
        about,
        findings,
        [
            Section(
                "Figure 1, literal and improved",
                [ABOUT_METHODS, figure(by_set, floor, cap), overview(by_set, by_control, cap)],
            ),
            Section("Every model of the first set", [first_set.reset_index()]),
            *proposed.sections,
        ],
        {"models": models, "control_models": control, **tables, **proposed.tables},
    )


def count_players(study: Study, files: list[str]) -> int:
    """It also refuses, before anything is written, recordings that could not prime a model for each."""
    agent = {"kind": "ibl", "demonstrations": files, "priming": {"combine": "one"}}
    (job,) = whole_jobs(
        load({"participants": 10_000, "task": {"kind": "cartpole"}, "agent": agent}, Experiment)
    )
    selection = check_demonstrations(job, Services(dict(study.connect)))
    assert selection
    return len(selection.recordings.players)


def simulate_players(study: Study, design: Design) -> tuple[list[list[str]], pd.DataFrame]:
    """The paper's recruitment, once for each set. Gives each set's training trials, and who was chosen."""
    results = study.run(
        "simulated-players",
        {
            "participants": design.sets * design.volunteers,
            "task": design.task,
            "agent": {"kind": "simulated_player"},
            "per_participant": {"agent.skill": {"uniform": [0.3, 1]}},
            "phases": [{"name": "training", "episodes": design.training_trials}, {"name": "test"}],
        },
    )
    players = results.participants.pivot_table("score", ["participant", "agent.skill"], "phase")
    players = players.add_suffix("_score").reset_index()
    players.insert(0, "set", (players["participant"] - 1) // design.volunteers + 1)
    ranked = players.sort_values("test_score", ascending=False, kind="stable")
    chosen = ranked.groupby("set").head(design.shortlisted).sort_values("participant")
    training, sets = results.trials[results.trials["phase"] == "training"], []
    for number, rows in chosen.groupby("set"):
        path = results.folder / f"set-{number}.parquet"
        training[training["participant"].isin(rows["participant"])].to_parquet(path, index=False)
        sets.append([str(path)])
    return sets, chosen


def press_at_random(study: Study, design: Design, players: int) -> list[str]:
    """The control's recordings. Such players soon fall, so they get more episodes to make up the steps."""
    spec = {"participants": players, "episodes": 5 * design.training_trials, "agent": {"kind": "random"}}
    return [str(study.run("random-presses", spec | {"task": design.task}).folder)]


def prime_and_test(study: Study, design: Design, sets: list[list[str]], players: int) -> pd.DataFrame:
    """The paper's 22 models, by each method: for both agents, one for each player and one for all."""
    specs, models = {}, []
    cells = itertools.product(enumerate(sets, 1), METHODS, ("ibl", "dqn"), ("single", "multi"))
    for (number, files), method, kind, teachers in cells:
        settings, combine = METHODS[method]
        priming = {"demonstrations": files, "priming": {"combine": combine[teachers]}}
        specs[f"set-{number}/{method}-{kind}-{teachers}"] = {
            "seed": (study.seed * 1000 + number) % 2**63,
            "participants": players if teachers == "single" else 1,
            "task": design.task,
            "agent": {"kind": kind, **settings, **priming},
            # The paper's models store nothing in play, but its IBL keeps the noise that a greedy test omits.
            "phases": [{"name": "test", "episodes": design.test_episodes, "learn": method == "literal"}],
            "save_trials": False,
        }
        models.append(({"set": number, "method": method, "model": f"{kind.upper()} {teachers}"}, teachers))
    tables = []
    for (model, teachers), results in zip(models, study.run_each(specs).values(), strict=True):
        scores = results.participants
        teacher = "player " + scores["participant"].astype(str) if teachers == "single" else "all"
        tables.append(pd.DataFrame(model | {"teacher": teacher, "score": scores["score"]}))
    return pd.concat(tables)


def claims(
    by_set: pd.DataFrame, by_control: "pd.Series[float]", cap: float, simulated: bool
) -> list[Finding]:
    def score(method: str, model: str) -> tuple[tuple[float, float, float], float]:
        return interval(by_set[method, model], (0, cap)), by_control[method, model]

    def gain(model: str, over: str) -> tuple[tuple[float, float, float], float]:
        ours = 100 * (by_set["literal", model] / by_set["literal", over] - 1)
        return interval(ours), 100 * (by_control["literal", model] / by_control["literal", over] - 1)

    measured = [
        *((claim, score("literal", model)) for model, claim in SCORES.items()),
        *((claim, gain(*models)) for models, claim in GAINS.items()),
        *((claim, score("default", model)) for model, claim in IMPROVED.items()),
    ]
    if simulated:
        measured = [
            (replace(claim, text=f"{claim.text} (ours: simulated players)", accepts=None), values)
            for claim, values in measured
        ]
    return [
        claim.given(*ours, control=Control(RANDOM_DEMONSTRATIONS, control))
        for claim, (ours, control) in measured
    ]


def overview(by_set: pd.DataFrame, by_control: "pd.Series[float]", cap: float) -> pd.DataFrame:
    return pd.DataFrame(
        {"model": model, "published": published}
        | {method: with_interval(*interval(by_set[method][model], (0, cap))) for method in METHODS}
        | {"default, from random presses": by_control["default", model]}
        for model, published in PUBLISHED.items()
    )


def figure(by_set: pd.DataFrame, floor: float, cap: float) -> Plot:
    places, bottom = np.arange(len(PUBLISHED)), min(floor, by_set.to_numpy().min()) / 2
    ours, paper = Key("ours", COLOURS[5], "s", ""), Key("paper", COLOURS[1], "D", "")
    random = Key("random play", COLOURS[7], line="--")

    def draw(method: str, axes: Axes) -> None:
        scores = by_set[method][list(PUBLISHED)].to_numpy()
        mean, low, high = np.transpose([interval(column, (0, cap)) for column in scores.T])
        axes.bar(places, mean, 0.6, color=ours.colour)
        axes.errorbar(
            places, mean, [mean - np.maximum(low, bottom), high - mean], fmt="none", color=COLOURS[6]
        )
        axes.plot(places - 0.2, scores.T, ".", color=COLOURS[0])
        margins = [PUBLISHED_MARGIN.get(model, math.nan) for model in PUBLISHED]
        axes.errorbar(places + 0.2, list(PUBLISHED.values()), margins, **paper.style)
        axes.axhline(floor, **random.style)
        axes.set_xticks(places, [model.replace(" ", "\n") for model in PUBLISHED])
        axes.set(title=method, yscale="log", ylim=(bottom, 15), ylabel="score (steps / 1000), log scale")
        axes.yaxis.set_major_formatter("{x:g}")

    return Plot(
        {method: partial(draw, method) for method in METHODS},
        "Means with 95% intervals, and a dot for each set. The paper gives no interval for multi.",
        [ours, paper, random],
        height=3.2,
        same_y=True,
    )
