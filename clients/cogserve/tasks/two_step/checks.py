"""Checks for the two-step task: staying with a first choice, by the last trial's reward and transition."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from cogserve.data.choice_data import ChoiceData
from cogserve.tasks.checks import Measure, TaskChecks, places_in, previous_in, session_numbers
from cogserve.tasks.unseen import draw_payoffs, estimate_means
from cogserve_api.arrays import Bools, Floats, Ints
from cogserve_specs.base import TaskSpec
from cogserve_specs.tasks.two_step import ENDS, STATES, TwoStepSchedule, TwoStepSpec

_FIRST, _SECOND = slice(0, None, 2), slice(1, None, 2)
_MEANS = [f"mean_{end}" for end in ENDS]


class TwoStepChecks(TaskChecks):
    """Each trial's own transition is played again, so nothing need be assumed about their chances."""

    def __init__(self, data: ChoiceData) -> None:
        person = data.person_numbers()[_FIRST]
        if data.means is None:
            means, account = estimate_means(_known(data), session_numbers(data)[_FIRST], person)
            self.note = (
                "What unchosen options would have paid is estimated from each person's payoffs, as if "
                f"{account}; the role chances would settle it."
            )
        else:
            means = data.means[_SECOND]
            self.note = "Payoffs that a person did not meet follow the file's chances."
        usually_crossed = pd.Series(_crossed(data)).groupby(person).transform("mean").to_numpy() > 0.5
        added = dict(zip(_MEANS, means.repeat(2, axis=0).T, strict=True))
        trials = data.trials.assign(**added, usually_crossed=usually_crossed.repeat(2))
        self.data = replace(data, trials=trials, means=None)

    def replay(self, sessions: ChoiceData, random: np.random.Generator) -> TaskSpec:
        person, means = sessions.person_numbers()[_FIRST], sessions.trials[_MEANS].to_numpy()[_FIRST]
        schedule = TwoStepSchedule(
            options=list(ENDS),
            payoffs=draw_payoffs(_known(sessions), means, person, person, random).tolist(),
            lengths=(np.diff(sessions.session_starts()) // 2).tolist(),
            crossed=_crossed(sessions).tolist(),
        )
        return TwoStepSpec(schedule=schedule)

    def measures(self, data: ChoiceData) -> Iterator[Measure]:
        session, action = session_numbers(data)[_FIRST], data.trials.action.to_numpy()
        previous, reward = previous_in(session), data.trials.reward.to_numpy()[_SECOND]
        stayed = action[_FIRST] == action[_FIRST][previous]
        common = _crossed(data) == data.trials.usually_crossed.to_numpy()[_FIRST]
        paid = reward > pd.Series(reward).groupby(session).transform("mean").to_numpy()

        def on_first_steps(name: str, happened: Bools, counted: Bools, panel: str) -> Measure:
            is_first = np.arange(2 * len(counted)) % 2 == 0
            return Measure(name, happened.repeat(2), counted.repeat(2) & is_first, panel)

        for outcome, had_outcome in (("rewarded", paid), ("unrewarded", ~paid)):
            for transition, had_transition in (("common", common), ("rare", ~common)):
                counted = (previous >= 0) & (had_outcome & had_transition)[previous]
                yield on_first_steps(
                    f"stays after {outcome}, {transition}", stayed, counted, "stay probability"
                )
        means = (
            data.trials[_MEANS].to_numpy()[_SECOND].reshape(-1, 2, 2)[np.arange(len(session)), _state(data)]
        )
        better = means.argmax(axis=1) == action[_SECOND]
        measure = on_first_steps(
            "good second choices", better, np.ptp(means, axis=1) > 1e-9, "better second option"
        )
        yield measure._replace(position=places_in(session).repeat(2))


def _state(data: ChoiceData) -> Ints:
    """Of each trial's second step: 0 or 1."""
    return pd.Index(STATES).get_indexer(pd.Index(data.stimuli()))[data.stimulus_numbers()[_SECOND]] - 1


def _crossed(data: ChoiceData) -> Bools:
    return np.asarray(_state(data) != data.trials.action.to_numpy()[_FIRST])


def _known(data: ChoiceData) -> Floats:
    known, second = np.full((len(data.trials) // 2, len(ENDS)), np.nan), data.trials.iloc[_SECOND]
    known[np.arange(len(known)), 2 * _state(data) + second.action.to_numpy()] = second.reward
    return known
