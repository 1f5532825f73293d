"""Scores of primed IBL and DQN on simulated players that no default was tuned on.

python -m benchmarks.priming [novices|ten|methods]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import cogserve
from benchmarks import other_novices

SETS, FIRST_SEED = 4, 7000
NOVICES = [
    ("simulated_player", "left"),
    ("simulated_player", "none"),
    ("tapper", "left"),
    ("tapper", "mislabelled"),
    ("tapper", "none"),
    ("accumulator", "left"),
    ("sticky", "left"),
    ("confused", "left"),
]
DEFAULTS = {"IBL": {"kind": "ibl"}, "DQN": {"kind": "dqn"}}
SHARE = {"combine": "share"}
METHODS = {
    "IBL, paper": {"kind": "ibl", "preset": "paper"},
    "IBL, paper, pooled and standardised": {
        "kind": "ibl",
        "preset": "paper",
        "matching": {"retrieval": "pooled", "scaling": "standardised"},
    },
    "IBL, returns per action": {"kind": "ibl", "matching": {"retrieval": "per_action"}, "priming": SHARE},
    "IBL, choice frequency": {"kind": "ibl", "priming": SHARE},
    "IBL, default without mirroring": {"kind": "ibl", "priming": {"mirror": False}},
    "IBL, default": {"kind": "ibl"},
    "DQN, paper": {"kind": "dqn", "preset": "paper"},
    **{
        f"DQN, {loss} loss": {"kind": "dqn", "loss": loss, "priming": SHARE}
        for loss in ("td", "conservative", "margin", "cloning")
    },
    "DQN, default without mirroring": {"kind": "dqn", "priming": {"mirror": False}},
    "DQN, default": {"kind": "dqn"},
}


def recordings(family, no_key, skills, seed, episodes, angle_limit):
    if family != "simulated_player":
        return other_novices.record(
            family, [1 - skill for skill in skills], seed, no_key, episodes, angle_limit
        )
    spec = {
        "seed": seed,
        "participants": len(skills),
        "episodes": episodes,
        "task": {"kind": "cartpole", "angle_limit": angle_limit, "coast": no_key == "none"},
        "agent": {"kind": family},
        "per_participant": {"agent.skill": skills},
    }
    return cogserve.run(spec).trials[["participant", "episode", *other_novices.FEATURES, "choice"]]


def scores(agents, table, seed):
    """Each agent's mean over three greedy episodes of the default task."""
    with TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "players.csv"), index=False)
        spec = {
            "seed": seed,
            "participants": 1,
            "task": {"kind": "cartpole"},
            "agents": {name: agent | {"demonstrations": [str(path)]} for name, agent in agents.items()},
            "phases": [{"name": "test", "episodes": 3, "learn": False}],
            "save_trials": False,
        }
        return dict(zip(agents, cogserve.run(spec).summary["score"], strict=True))


def study(agents, families, skills, episodes, angle_limit, sets=SETS):
    rows = []
    for family, no_key in families:
        for seed in range(FIRST_SEED, FIRST_SEED + sets):
            table = recordings(family, no_key, skills, seed, episodes, angle_limit)
            lengths = table.groupby(["participant", "episode"]).size().groupby("participant").mean()
            played = {
                "family": family,
                "no key": no_key,
                "worst player": lengths.min(),
                "best player": lengths.max(),
            }
            rows.append(played | scores(agents, table, seed))
    return pd.DataFrame(rows)


def show(table):
    measures = {"worst player": "mean", "best player": "mean", "IBL": ["mean", "min"], "DQN": ["mean", "min"]}
    print(table.groupby(["family", "no key"], sort=False).agg(measures).round(2).to_string())
    print(table[list(DEFAULTS)].agg(["mean", "min"]).round(2))


def main(parts):
    two = {"skills": [0.15, 0.6], "episodes": 15, "angle_limit": 12}
    ten = {"skills": [0.5 + 0.05 * player for player in range(10)], "episodes": 10, "angle_limit": 30}
    families = [(family, no_key) for family, no_key in NOVICES if no_key == "left"]
    if "novices" in parts:
        print("Two simulated novices (players' steps per episode, then agents' scores)")
        show(study(DEFAULTS, NOVICES, **two))
    if "ten" in parts:
        print("Ten simulated players")
        show(study(DEFAULTS, families, **ten, sets=2))
    if "methods" in parts:
        means = {
            name: study(METHODS, families[:3], **who, sets=1)[list(METHODS)].mean()
            for name, who in (("two", two), ("ten", ten))
        }
        print(pd.DataFrame(means).round(2))


if __name__ == "__main__":
    main(sys.argv[1:] or ["novices", "ten", "methods"])
