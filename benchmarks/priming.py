"""Scores of primed agents, on recordings and seeds that no default was tuned on.

python -m benchmarks.priming [novices|random|recorded]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import cogserve
from benchmarks import other_novices

FIRST_SEED = 7000
UNSEEN = [(family.__name__, "left") for family in other_novices.UNSEEN]
TUNED_ON = [
    ("simulated_player", "none"),
    ("tapper", "left"),
    ("tapper", "mislabelled"),
    ("accumulator", "left"),
    ("sticky", "left"),
    ("confused", "left"),
]
RANDOM = [("random_presses", "left"), ("random_holds", "left")]

DEFAULTS = {"IBL": {"kind": "ibl"}, "DQN": {"kind": "dqn"}}
AS_RECORDED = {name: agent | {"priming": {"combine": "share"}} for name, agent in DEFAULTS.items()}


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
    """Each agent's mean over eight greedy episodes of the default task, by two participants."""
    with TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "players.csv"), index=False)
        spec = {
            "seed": seed,
            "participants": 2,
            "task": {"kind": "cartpole"},
            "agents": {name: agent | {"demonstrations": [str(path)]} for name, agent in agents.items()},
            "phases": [{"name": "test", "episodes": 4, "learn": False}],
            "save_trials": False,
        }
        return dict(zip(agents, cogserve.run(spec).summary["score"], strict=True))


def study(agents, families, sets, episodes=15):
    """A row for each set of recordings. Every set has a seed of its own, and so its own test episodes."""
    rows = []
    for place, (family, no_key) in enumerate(families):
        for seed in range(FIRST_SEED + 100 * place, FIRST_SEED + 100 * place + sets):
            table = recordings(family, no_key, [0.15, 0.6], seed, episodes, angle_limit=12)
            lengths = table.groupby(["participant", "episode"]).size().groupby("participant").mean()
            played = {"family": family, "no key": no_key, "worst": lengths.min(), "best": lengths.max()}
            rows.append(played | scores(agents, table, seed))
    return pd.DataFrame(rows)


def by_family(table):
    measures = {"worst": "mean", "best": "mean", "IBL": ["mean", "min", "max"], "DQN": ["mean", "min", "max"]}
    print(table.groupby(["family", "no key"], sort=False).agg(measures).round(2).to_string(), flush=True)


def main(parts):
    if "novices" in parts:
        print("Two simulated novices: their steps an episode, then the agents' scores")
        by_family(study(DEFAULTS, UNSEEN, sets=4))
        by_family(study(DEFAULTS, TUNED_ON, sets=2))
    if "random" in parts:
        for episodes in 15, 100:
            print(f"Two players who press at random, for {episodes} episodes each")
            by_family(study(DEFAULTS, RANDOM, sets=4, episodes=episodes))
    if "recorded" in parts:
        print("The first simulators again, copied as recorded")
        by_family(study(AS_RECORDED, UNSEEN, sets=4))


if __name__ == "__main__":
    main(sys.argv[1:] or ["novices", "random", "recorded"])
