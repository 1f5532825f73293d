"""A simulated counterpart of each fitted person, as a table of trials that can be fitted in turn."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cogserve.data.choice_data import ChoiceData
from cogserve.data.clean_table import clean_table
from cogserve.fitting.checks import checks_of
from cogserve.fitting.replaying import Players, Replays, values_for
from cogserve.running.experiment import finished_run
from cogserve.running.workers import Workers
from cogserve.storage.results import Results
from cogserve.transport.connections import Services
from cogserve_specs.experiment import Experiment
from cogserve_specs.files import load
from cogserve_specs.fit import Candidate


def on_own_design(data: ChoiceData, players: Players, seed: int) -> pd.DataFrame:
    """As the predictive checks play."""
    checks = checks_of(data)
    played = Replays(checks, 1, Services(), seed).played_by(players)
    action, reward = played.trials.action.to_numpy(), played.trials.reward.to_numpy()
    trials = data.trials.assign(action=action, reward=reward)
    forgone = data.shown_whatever_the_choice()
    table = clean_table(replace(data, trials=trials, observation=played.observation, forgone=forgone))
    return table if checks.replays_offers else table.drop(columns="options")


def on_task(task: Any, players: Players, seed: int) -> pd.DataFrame:
    return pd.concat(_groups_on(task, players, seed), ignore_index=True)


def simulated_run(
    model: Candidate, values: pd.DataFrame, people: int, task: Any, seed: int, services: Services
) -> AbstractContextManager[Results]:
    """Each simulated person has a row of `values` for the model's free parameters."""
    experiment = {
        "seed": seed,
        "participants": people,
        "task": task,
        "agent": model.agent(),
        "per_participant": {f"agent.{name}": values[name].tolist() for name in model.ranges()},
    }
    return finished_run(load(experiment, Experiment), None, services, Workers())


def _groups_on(task: Any, players: Players, seed: int) -> Iterator[pd.DataFrame]:
    """Groups read payoffs differently, so each is an experiment, with a seed of its own."""
    seeds = np.random.default_rng(seed).integers(2**62, size=len(players.groups)).tolist()
    keys = [name for name in ("participant", "condition") if name in players.values]
    for (model, _, data), own_seed in zip(players.groups, seeds, strict=True):
        people = data.trials[keys].drop_duplicates()
        values = values_for(players.values, people, np.zeros(len(people), np.int64))
        with simulated_run(model, values, len(people), task, own_seed, Services()) as results:
            trials = results.trials
        yield trials.assign(**{name: people[name].array[trials.participant - 1] for name in keys})
