"""Predictive checks: people beside fitted agents that play freely, and so live with their own choices."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from cogserve.cohorts import Agents
from cogserve.connections import Services
from cogserve.data.choice_data import ChoiceData
from cogserve.fitting.estimation import POOLED
from cogserve.fitting.payoffs import RebuiltTask, rebuild_cards
from cogserve.fitting.setting import Setting
from cogserve.running.loop import Loop
from cogserve.summary import interval
from cogserve_api.arrays import AnyArray, Bools, Ints
from cogserve_specs.fit import Fit, Model

OBSERVED = "data"
GOOD, SWITCHES = "good choices", "switches"

_BLOCKS, _MOST_SHARES = 10, 8
_LANES, _MOST_SESSIONS, _MOST_CARDS = 1000, 2000, 20_000_000


def predictive_checks(
    spec: Fit, data: ChoiceData, setting: Setting, fits: pd.DataFrame, services: Services
) -> pd.DataFrame:
    """Means over participants with 95% intervals, for each source, measure and block of trials."""
    starts = data.session_starts()
    most = max(1, min(_MOST_SESSIONS, _MOST_CARDS // (len(data.labels) * np.diff(starts).max())))
    sessions = np.arange(0, len(starts) - 1, math.ceil((len(starts) - 1) / most))
    lengths, people = np.diff(starts)[sessions], data.trials.participant.to_numpy()[starts[sessions]]
    cards = rebuild_cards(data, sessions)
    if data.task == "iowa" and {"C", "D"} & set(data.labels):
        good = np.tile(np.isin(data.labels, ["C", "D"]), (len(sessions), 1))
    else:
        good = cards.mean(axis=2) == cards.mean(axis=2).max(axis=1, keepdims=True)
    shown = np.sort(np.argsort(-np.bincount(data.trials.action, minlength=len(data.labels)))[:_MOST_SHARES])
    shares = {f"share of {data.labels[action]}": action for action in shown}

    observed = np.full((len(sessions), lengths.max()), -1)
    for row, session in enumerate(sessions):
        observed[row, : lengths[row]] = data.trials.action.to_numpy()[starts[session] : starts[session + 1]]
    rows = [(OBSERVED, *row) for row in _measure(observed, people, good, shares)]
    row_of = np.repeat(np.arange(len(sessions)), math.ceil(_LANES / len(sessions)))
    for model in spec.models:
        own = fits[fits.model == model.title].set_index("participant")
        chosen = own.loc[[POOLED] * len(row_of) if spec.pooled else list(people[row_of])]
        task = RebuiltTask(setting.task, cards, row_of, lengths[row_of])
        played = _play(model, chosen, task, spec.seed, services)
        rows += [(model.title, *row) for row in _measure(played, people[row_of], good[row_of], shares)]
    return pd.DataFrame(
        rows, columns=["source", "measure", "first_trial", "last_trial", "mean", "low", "high"]
    )


def _play(model: Model, fits: pd.DataFrame, task: RebuiltTask, seed: int, services: Services) -> Ints:
    """Each lane's actions, padded with -1."""
    agent, keys = model.agent(), np.random.Philox(key=seed).random_raw(task.size)
    parameters = {name: fits[name].to_numpy() for name in model.ranges()}
    actions = np.full((task.size, task.lengths.max()), -1)
    with Agents(services[agent.service], agent, keys, task, parameters) as agents:
        loop = Loop(task, agents.step)
        loop.start(np.arange(task.size), episodes=1)
        for trial in range(actions.shape[1]):
            turn = loop.advance()[0]
            actions[np.frombuffer(turn.situation.members, np.int32), trial] = np.frombuffer(
                turn.choices, np.int32
            )
    return actions


def _measure(
    actions: Ints, people: AnyArray, good: Bools, shares: dict[str, int]
) -> Iterator[tuple[object, ...]]:
    played, trials = actions >= 0, actions.shape[1]
    measures = {
        GOOD: np.where(played, np.take_along_axis(good, actions, axis=1), np.nan),
        SWITCHES: np.where(played, np.diff(actions, axis=1, prepend=np.nan) != 0, np.nan),
        **{name: np.where(played, actions == action, np.nan) for name, action in shares.items()},
    }
    measures[SWITCHES][:, 0] = np.nan
    width = math.ceil(trials / _BLOCKS)
    blocks = [(first, min(first + width, trials)) for first in range(0, trials, width)]
    for name, values in measures.items():
        for first, end in dict.fromkeys([(0, trials), *blocks * (name in (GOOD, SWITCHES))]):
            by_person = pd.DataFrame(values[:, first:end]).mean(axis=1).groupby(people).mean()
            yield name, first + 1, end, *interval(by_person)
