"""IBL on the Technion Prediction Tournament's repeated choices (Erev et al. 2010)."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cogserve.replications.study import Findings, Study
from cogserve.replications.verdicts import Claim, Control, off
from cogserve.report.page import Section
from cogserve.report.plots import COLOURS, Plot
from cogserve.storage.summary import margin
from cogserve_api.arrays import Floats
from cogserve_specs.files import PACKAGE

PARTICIPANTS, TRIALS = 500, 100
AGENT = {"kind": "ibl", "decay": 5, "noise": 1.5, "default_utility": 30}

CONTROL_PARTICIPANTS = 50

SETTINGS = "the three settings were not fitted here, but their source may have fitted them to these problems"
CLAIMS = [
    Claim(
        f"Competition set: mean squared deviation, against {rival}",
        score,
        (-math.inf, score),
        fitted=SETTINGS,
    )
    for rival, score in (("the tournament's best baseline", 0.0066), ("the tournament's winner", 0.0075))
]


def replicate(study: Study) -> Findings:
    problems = pd.read_csv(PACKAGE / "data" / "technion.csv")
    results = study.run("problems", experiment(problems))
    shares = results.participants["share_risky"].to_numpy().reshape(len(problems), PARTICIPANTS)
    table = problems[["set", "problem", "high", "p_high", "low", "safe"]].assign(
        people=problems["r_repeated"],
        model=shares.mean(axis=1),
        model_margin=margin(shares.std(axis=1, ddof=1), PARTICIPANTS),
    )
    competition = (table["set"] == "competition").to_numpy()
    score = deviation(table["people"].to_numpy()[competition], shares[competition], study.seed)
    control = without_learning(study, problems[competition])
    fit = pd.DataFrame(
        {
            "set": name,
            "problems": len(rows),
            "mean squared deviation": ((rows.model - rows.people) ** 2).mean(),
        }
        | {"correlation": rows.model.corr(rows.people)}
        for name, rows in table.groupby("set", sort=False)
    )
    findings = [claim.given(*score, control=control) for claim in CLAIMS]
    about = (
        f"In each of 120 problems, 20 people chose {TRIALS} times between a safe and a risky option, and saw "
        f"only what they obtained (Erev et al. 2010). Here {PARTICIPANTS} simulated participants play each "
        "one, with decay 5, noise 1.5 and default utility 30. Those three settings were not fitted here."
    )
    return Findings(
        "Predicting risky choice: IBL on the Technion tournament",
        about,
        findings,
        [
            Section("Model against people", [scatter(table), fit]),
            Section("Every problem", [table.drop(columns="model_margin")]),
        ],
        {"problems": table},
    )


def experiment(problems: pd.DataFrame) -> dict[str, Any]:
    options = [
        {
            "safe": {"outcomes": [safe]},
            "risky": {"outcomes": [high, low], "probabilities": [p, round(1 - p, 10)]},
        }
        for high, p, low, safe in problems[["high", "p_high", "low", "safe"]].to_numpy().tolist()
    ]
    return {
        "participants": PARTICIPANTS,
        "task": {"kind": "bandit", "trials": TRIALS},
        "agent": AGENT,
        "sweep": {"task.options": options},
        "save_trials": False,
    }


def without_learning(study: Study, problems: pd.DataFrame) -> Control:
    """Agents that always lapse make no use of what they remember."""
    spec = experiment(problems) | {"agent": AGENT | {"lapse": 1}, "participants": CONTROL_PARTICIPANTS}
    shares = study.run("control", spec).summary["share_risky"].to_numpy()
    return off(np.mean((shares - problems["r_repeated"].to_numpy()) ** 2))


def deviation(people: Floats, shares: Floats, seed: int) -> tuple[float, float, float]:
    """The mean squared deviation, and its 95% interval over resampled simulated participants."""
    resamples = np.random.default_rng(seed).integers(shares.shape[1], size=(1000, shares.shape[1]))
    scores = [np.mean((shares[:, chosen].mean(axis=1) - people) ** 2) for chosen in resamples]
    low, high = np.quantile(scores, [0.025, 0.975])
    return float(np.mean((shares.mean(axis=1) - people) ** 2)), float(low), float(high)


def scatter(table: pd.DataFrame) -> Plot:
    def draw(rows: pd.DataFrame, axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], color=COLOURS[-1], linewidth=1)
        axes.errorbar(rows.people, rows.model, rows.model_margin, fmt="o", markersize=3, alpha=0.85)
        axes.set(title=f"{rows['set'].iloc[0]} set", xlim=(0, 1), ylim=(0, 1))
        axes.set(xlabel="people's share of risky choices", ylabel="IBL's share of risky choices")

    return Plot(
        {str(name): partial(draw, rows) for name, rows in table.groupby("set", sort=False)},
        "A point for each problem, with the model's 95% interval. On the line, model and people agree.",
        height=3.7,
        same_y=True,
    )
