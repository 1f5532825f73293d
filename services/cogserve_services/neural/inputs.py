"""What the network is shown before a choice: the trial, the one before, and a plain tally of each option.

The tallies spare it from having to discover, in little data, how to keep stimuli and options apart.
"""

from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import TRUNCATED, Bools, Floats, Ints, every
from cogserve_api.errors import require
from cogserve_api.features import STIMULUS, Words, column_of
from cogserve_api.options import OptionTable
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_services.interfaces import Situation, State, Transitions
from cogserve_specs.agents.neural import Standard, TrainedNetwork

MOST_WORDS = 16
"""A feature with more values than this is not spelt out. Stimuli are still tallied apart."""

_GENERAL, _OF_AN_OPTION = 11, 11
"""How many inputs of each sort `show` makes for any task, before those of its features and attributes."""

# The tallies that last for a person's whole life, and those that each session starts anew.
_OF_A_LIFE = ("trials_ever", "previous", "previous_choice")
_OF_A_SESSION = (
    *("trials", "shown_at", "stayed", "payoff_then"),
    *("last_choice", "chosen_at", "tries", "last", "total", "signs"),
)


class TrialInputs(NamedTuple):
    general: Floats
    by_option: Floats  # row, option, input
    offered: Bools


def widths(form: TrainedNetwork) -> tuple[int, int]:
    """Of `general`, and of the last axis of `by_option`."""
    spelt = sum(len(labels) for labels in form.words.values() if len(labels) <= MOST_WORDS)
    return _GENERAL + len(form.numbers) + spelt, _OF_AN_OPTION + len(form.attributes)


def standard_of(values: Floats) -> Standard:
    known = np.append(values[~np.isnan(values)], [] if np.isfinite(values).any() else [0])
    centre = np.median(known)
    return Standard(centre=centre, spread=np.abs(known - centre).mean() or 1)


class Inputs:
    def __init__(self, form: TrainedNetwork, task: TaskInfo, table: OptionTable, size: int) -> None:
        require(
            task.actions and set(task.actions) <= set(form.options),
            f"task.actions: this network chooses among {', '.join(form.options)}",
        )
        names = [feature.name for feature in (*task.observation, *task.attributes)]
        for name in (*form.numbers, *form.words, *form.attributes):
            require(name in names, f"task: this network was trained with {name}, which is missing here")
        self.form, self.task, self.table = form, task, table
        self.option_of = np.array([form.options.index(label) for label in task.actions])
        self.spelt = {
            name: Words.of(labels) for name, labels in form.words.items() if len(labels) <= MOST_WORDS
        }
        self.stimulus = column_of(task, STIMULUS)
        listed = [] if self.stimulus is None else task.observation[self.stimulus].labels[:]
        self.stimuli = Words.of(listed or form.words.get(STIMULUS, []))
        shape = (size, max(len(self.stimuli.codes), 1), len(form.options))
        self.trials, self.trials_ever = np.zeros((2, size))
        # The last trial: its payoff, that payoff's sign, whether it was withheld, and whether it was forced.
        self.previous, self.previous_choice = np.zeros((size, 4)), np.zeros((size, shape[2]))
        # By stimulus, of the last time that it was shown.
        self.shown_at, self.stayed, self.payoff_then = np.zeros((3, *shape[:2]))
        # By stimulus and option. The last three are of its payoffs.
        self.last_choice, self.chosen_at, self.tries, self.last, self.total, self.signs = np.zeros(
            (6, *shape)
        )

    def state(self) -> State:
        return {name: values for name, values in vars(self).items() if name in (*_OF_A_SESSION, *_OF_A_LIFE)}

    def show(self, members: Ints, situation: Situation) -> TrialInputs:
        own, trials = (members, self._stimulus_in(situation)), self.trials[members]
        row, option, place = self.offers(situation)
        offered = np.zeros((len(members), len(self.form.options)), np.bool_)
        offered[row, option] = True
        tries, last_choice = self.tries[own], self.last_choice[own]
        mean = self.total[own] / np.maximum(tries, 1)
        last_payoff = self.last[own]
        by_option = [
            offered,
            self.previous_choice[members],
            last_choice,
            last_choice * self.payoff_then[own][:, None],
            last_payoff,
            np.arcsinh(mean),
            self.signs[own] / (tries + 1),
            1 / (tries + 1),
            tries == 0,
            np.log1p(trials[:, None] - self.chosen_at[own]) / 2,
            last_payoff >= np.where(tries > 0, last_payoff, -np.inf).max(axis=1, keepdims=True),
        ]
        described = [feature.name for feature in self.task.attributes]
        for name, standard in self.form.attributes.items():
            by_option.append(values := np.zeros(offered.shape))
            values[row, option] = _squashed(self.table.attributes[place, described.index(name)], standard)
        general = [
            trials == 0,
            np.log1p(trials) / 3,
            np.log1p(self.trials_ever[members]) / 5,
            offered.sum(axis=1) == 1,
            self.previous[members],
            np.log1p(trials - self.shown_at[own]),
            self.stayed[own],
            self.payoff_then[own],
        ]
        for name, standard in self.form.numbers.items():
            general.append(_squashed(situation.observation[:, column_of(self.task, name)], standard))
        for name, words in self.spelt.items():
            general.append(situation.observation[:, column_of(self.task, name), None] == words.codes)
        return TrialInputs(np.column_stack(general).astype(np.float64), np.stack(by_option, axis=2), offered)

    def note(self, members: Ints, trials: Transitions) -> None:
        """Take in how each member's trial went."""
        own, reward = (members, self._stimulus_in(trials.before)), trials.reward
        chosen = self.option_of[self.table.action[trials.option], None] == np.arange(len(self.form.options))
        payoffs = np.full(chosen.shape, np.nan)
        if trials.forgone is not None:
            payoffs[:, self.option_of] = trials.forgone
        payoffs[chosen] = reward
        seen, felt = ~np.isnan(payoffs), np.nan_to_num(_squashed(reward, self.form.payoff))
        was_forced = self.table.count[trials.before.option_set] == 1
        self.trials[members] += 1
        self.trials_ever[members] += 1
        self.previous[members] = np.column_stack(
            [felt, np.sign(np.nan_to_num(reward)), np.isnan(reward), was_forced]
        )
        self.stayed[own] = (self.last_choice[own] * chosen).sum(axis=1)
        self.previous_choice[members] = self.last_choice[own] = chosen
        self.shown_at[own], self.payoff_then[own] = self.trials[members], felt
        self.chosen_at[own] = np.where(chosen, self.trials[members, None], self.chosen_at[own])
        self.tries[own] += seen
        self.last[own] = np.where(seen, _squashed(payoffs, self.form.payoff), self.last[own])
        self.total[own] += np.nan_to_num(payoffs - self.form.payoff.centre) / self.form.payoff.spread
        self.signs[own] += np.sign(np.nan_to_num(payoffs))
        # Where a trial is an episode, only a cut ends the session.
        over = members[trials.ending == TRUNCATED if self.task.sequential else trials.ending > 0]
        for name in _OF_A_SESSION if len(over) else ():
            getattr(self, name)[over] = 0

    def offers(self, situation: Situation) -> tuple[Ints, Ints, Ints]:
        """For every option on offer: its row of the situation, its number here, and its row of the table."""
        first, count = self.table.first[situation.option_set], self.table.count[situation.option_set]
        place = (first - (count.cumsum() - count)).repeat(count) + np.arange(count.sum())
        return np.arange(len(count)).repeat(count), self.option_of[self.table.action[place]], place

    def _stimulus_in(self, situation: Situation) -> Ints:
        if self.stimulus is None:
            return np.zeros(len(situation.option_set), np.int64)
        numbers = self.stimuli.places(situation.observation[:, self.stimulus])
        require(every(numbers >= 0), "observation.stimulus: neither the task nor the network lists it")
        return numbers


def _squashed(values: Floats, standard: Standard) -> Floats:
    return np.arcsinh((values - standard.centre) / standard.spread)
