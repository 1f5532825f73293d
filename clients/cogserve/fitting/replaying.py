"""Fitted agents playing each recorded session's own design, through the environment service."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from cogserve.data.choice_data import ChoiceData
from cogserve.data.similarities import with_tables_read
from cogserve.fitting.estimation import POOLED
from cogserve.fitting.setting import Group
from cogserve.playing.loop import Loop
from cogserve.tasks.checks import TaskChecks, session_numbers
from cogserve.transport.cohorts import Agents, Environment
from cogserve.transport.connections import Services
from cogserve_api.arrays import Floats, Ints
from cogserve_api.features import STIMULUS, Words, column_of
from cogserve_specs.base import TaskSpec
from cogserve_specs.fit import Candidate
from cogserve_specs.tasks.changes import MOST_SCHEDULED

_FEWEST_DEALT = 4000
"""Fewer trials are dealt several times over, so that one lucky draw of unseen payoffs decides nothing."""


class Players(NamedTuple):
    """One model, fitted."""

    groups: Sequence[Group]
    values: pd.DataFrame
    """Parameters by `participant`, and perhaps `condition`. Repeats take turns with a person's rows."""


class _Table(NamedTuple):
    """Some sessions that one cohort can play, each of them `copies` times over."""

    task: TaskSpec
    sessions: Ints
    copies: int
    labels: list[str]


def numbers_per_trial(data: ChoiceData) -> int:
    """At most, in a schedule."""
    return len(data.labels) * (3 + len(data.attributes)) + len(data.observed()) + 1


def rows_of(starts: Ints, sessions: Ints) -> Ints:
    lengths = np.diff(starts)[sessions]
    return np.asarray(
        (starts[sessions] - (lengths.cumsum() - lengths)).repeat(lengths) + np.arange(lengths.sum())
    )


class Replays:
    def __init__(self, checks: TaskChecks, repeats: int, services: Services, seed: int) -> None:
        self.data, self.repeats, self.services, self.seed = checks.data, repeats, services, seed
        self.starts = self.data.session_starts()
        self.tables = list(self._tables(checks))

    def played_by(self, players: Players) -> ChoiceData:
        """The data once for each repeat, end to end, with the agents' choices and what came of them.

        Participants and sessions are numbers there, and each repeat has sessions of its own.
        """
        data, rows = self.data, len(self.data.trials)
        played = np.zeros((3, self.repeats * rows))
        first_rows = data.trials.iloc[self.starts[:-1]]
        for model, _, theirs in players.groups:
            is_theirs = first_rows.participant.isin(theirs.trials.participant.unique()).to_numpy()
            for table in self.tables:
                if len(places := np.flatnonzero(is_theirs[table.sessions])):
                    repeat, place = np.arange(self.repeats).repeat(len(places)), np.tile(places, self.repeats)
                    session = table.sessions[place]
                    values = values_for(players.values, first_rows.iloc[session], repeat)
                    design = repeat % table.copies * len(table.sessions) + place
                    for lane, step, columns in self._play(model, values, table, design, session, repeat):
                        played[:, repeat[lane] * rows + self.starts[session[lane]] + step] = columns
        action, reward, stimulus = played
        numbers = data.trials.assign(participant=data.person_numbers(), session=session_numbers(data))
        numbers = numbers.select_dtypes(["number", "bool"])
        bare = replace(data, trials=numbers, forgone=None, payoffs=None, means=None, attributes={})
        again = bare.rows(np.tile(np.arange(rows), self.repeats))
        apart = again.trials.session + np.arange(self.repeats).repeat(rows) * len(self.starts)
        trials = again.trials.assign(session=apart, action=action.astype(np.int64), reward=reward)
        if again.observation is not None and data.stimuli():
            shown = pd.Categorical.from_codes(stimulus.astype(np.int64), pd.Index(data.stimuli()))
            again = replace(again, observation=again.observation.assign(**{STIMULUS: shown}))
        return replace(again, trials=trials)

    def _tables(self, checks: TaskChecks) -> Iterator[_Table]:
        random = np.random.default_rng(self.seed)
        numbered = replace(self.data, trials=self.data.trials.assign(number=session_numbers(self.data)))
        copies = min(self.repeats, math.ceil(_FEWEST_DEALT / len(self.data.trials)))
        for alike in numbered.by_design():
            starts = alike.session_starts()
            most = max(1, MOST_SCHEDULED // (numbers_per_trial(alike) * np.diff(starts).max()))
            own_copies, everyone = min(copies, most), np.arange(len(starts) - 1)
            for some in np.split(everyone, everyone[:: most // own_copies][1:]):
                dealt = alike.rows(rows_of(starts, np.tile(some, own_copies)))
                apart = np.arange(own_copies * len(some)).repeat(np.tile(np.diff(starts)[some], own_copies))
                task = checks.replay(replace(dealt, trials=dealt.trials.assign(session=apart)), random)
                yield _Table(task, alike.trials.number.to_numpy()[starts[some]], own_copies, alike.labels)

    def _play(
        self, model: Candidate, values: pd.DataFrame, table: _Table, design: Ints, session: Ints, repeat: Ints
    ) -> Iterator[tuple[Ints, int, list[Floats | Ints]]]:
        """At each step: the lanes whose sessions go on, and their actions, rewards and stimuli."""
        lengths, agent = np.diff(self.starts)[session], model.agent()
        designs = table.copies * len(table.sessions)
        first_key = np.random.Philox(key=self.seed).random_raw(1)
        keys = first_key + (session * self.repeats + repeat).astype(np.uint64)
        task_keys = keys % np.uint64(2**62 // designs) * np.uint64(designs) + design.astype(np.uint64)
        parameters = {name: values[name].to_numpy(np.float64) for name in model.ranges()}
        action_of = pd.Index(self.data.labels).get_indexer(pd.Index(table.labels))
        stimuli = Words.of(self.data.stimuli())
        with (
            Environment(self.services[table.task.service], table.task, task_keys) as environment,
            Agents(
                self.services[agent.service],
                with_tables_read(agent, environment.task),
                keys,
                environment,
                parameters,
            ) as agents,
        ):
            loop, options = Loop(environment, agents.step), environment.options
            column = column_of(environment.task, STIMULUS)
            loop.start(np.arange(len(keys)), episodes=max(environment.task.cases, 1))
            for step in range(lengths.max()):
                (lanes, observation, sets), choices, feedback = loop.advance()[0]
                shown = np.zeros_like(lanes) if column is None else stimuli.places(observation[:, column])
                kept = step < lengths[lanes]
                columns = action_of[options.action[options.chosen(sets, choices)]], feedback.reward, shown
                yield lanes[kept], step, [each[kept] for each in columns]


def values_for(values: pd.DataFrame, sessions: pd.DataFrame, repeat: Ints) -> pd.DataFrame:
    """A row for each lane, from the first row of its session."""
    if set(values.participant) == {POOLED}:
        sessions = sessions.assign(participant=POOLED)
    keys = [name for name in ("participant", "condition") if name in values and name in sessions]
    owners = pd.MultiIndex.from_frame(values[keys].drop_duplicates())
    owner, wanted = (owners.get_indexer(pd.MultiIndex.from_frame(each[keys])) for each in (values, sessions))
    counts = np.bincount(owner)
    rows = np.argsort(owner, kind="stable")[(counts.cumsum() - counts)[wanted] + repeat % counts[wanted]]
    return values.take(rows)
