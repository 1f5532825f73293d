"""The study's runs, as experiment specs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

Settings: TypeAlias = dict[str, Any]

NETWORKS = 20
MANY_NETWORKS = 200
"""For the first episodes, which cost next to nothing: with 20, chance could settle a verdict."""

WORKING_MEMORIES = (1, 3, 5, 10)
PAPER = {"kind": "sarsa_cc", "preset": "paper"}
WITH_CONTROL = {"agent.learning_rate": [0.5, 0]}
DISTANCE = 0.5
EPOCHS_AFTER = 50
PEOPLES_EPISODES = 17
PUPILS = 100
ERROR_RATES = [0, 0.02, 0.05, 0.1, 0.2]

PLAIN, BOTH = "the paper's model", "look-ahead and distance rewards"
VARIANTS: dict[str, tuple[Settings, Settings]] = {
    PLAIN: ({}, {}),
    "distance rewards": ({"distance_reward": DISTANCE}, {}),
    # Without a discount or distance rewards, every leaf would be worth the same.
    "look-ahead": ({}, {"look_ahead": True, "discount": None}),
    BOTH: ({"distance_reward": DISTANCE}, {"look_ahead": True}),
}
"""The settings of the task and of the agent."""


def until_success(epochs: int) -> Settings:
    """A network stops once it solves every case, playing greedily and with its cache empty."""
    stop = [{"measure": "accuracy", "at_least": 1}, {"measure": "recruits", "at_least": 100}]
    return {"epochs": epochs, "evaluate": {"every": 1}, "stop": stop}


def working_memory() -> Settings:
    """Table II."""
    sweep = {"agent.working_memory": list(WORKING_MEMORIES)}
    return _players({}, {}, NETWORKS) | until_success(10_000) | {"sweep": sweep}


def without_learning() -> Settings:
    """A network that never changes gives the same result in every test, so one is enough."""
    return _players({}, {"learning_rate": 0}, MANY_NETWORKS) | until_success(1)


def first_epoch(networks: int, pretraining: Settings | None = None) -> Settings:
    """Table III, and Figures 4 and 5."""
    once = {"epochs": 1, "evaluate": {"every": 1}, "sweep": WITH_CONTROL, "save_trials": True}
    return _players({}, {"pretraining": pretraining}, networks) | once


def as_long_as_people(variant: str) -> Settings:
    once = {"episodes": PEOPLES_EPISODES, "evaluate": {"every": 1}, "sweep": WITH_CONTROL}
    return _players(*VARIANTS[variant], MANY_NETWORKS) | once


def extension(variant: str) -> Settings:
    task, agent = VARIANTS[variant]
    train = {"name": "train"} | until_success(200 if agent else 10_000)
    after = {"name": "after", "epochs": EPOCHS_AFTER, "evaluate": {"every": 1}}
    return _players(task, agent, NETWORKS) | {"phases": [train, after]}


def thirty_nine_balls(learning: bool) -> Settings:
    task = {"balls": 39, "weighings": 4, "distance_reward": DISTANCE}
    agent = {"look_ahead": True} | ({} if learning else {"learning_rate": 0})
    return _players(task, agent, NETWORKS) | until_success(100 if learning else 1)


def demonstrators(expert: bool) -> Settings:
    """Players who end by showing how they play each case: networks that have solved the task, or guessers."""
    train = {"name": "train"} | until_success(200)
    show = {"name": "show", "epochs": 1, "learn": False}
    if expert:
        return _players(*VARIANTS[BOTH], NETWORKS) | {"phases": [train, show], "save_trials": True}
    return _players({}, {}, NETWORKS) | {"agent": {"kind": "random"}, "phases": [show], "save_trials": True}


def pupils(variant: str, lessons: Mapping[str, Path | None]) -> Settings:
    """A condition for each file, whose players go one to each network."""
    spec: Settings = _players(*VARIANTS[variant], PUPILS) | {"episodes": PEOPLES_EPISODES}
    agent = spec.pop("agent") | {"priming": {"combine": "one"}}
    shown = {name: {"demonstrations": [str(path)] if path else []} for name, path in lessons.items()}
    return spec | {"agents": {name: agent | files for name, files in shown.items()}}


def with_labelling_errors(variant: str, epochs: int) -> Settings:
    """As long as people played, then so many epochs more, then a test."""
    phases = [
        {"name": "first", "episodes": PEOPLES_EPISODES},
        {"name": "more", "epochs": epochs},
        {"name": "test", "epochs": 2, "learn": False},
    ]
    sweep = {"task.labelling_errors": ERROR_RATES}
    return _players(*VARIANTS[variant], 2 * NETWORKS) | {"phases": phases, "sweep": sweep}


def _players(task: Settings, agent: Settings, networks: int) -> Settings:
    return {
        "task": {"kind": "balls"} | task,
        "agent": PAPER | agent,
        "participants": networks,
        "save_trials": False,
        "save_episodes": False,
    }
