"""Checks for any task of separate trials: each is played again with its stimulus, offer and feedback."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cogserve.data.choice_data import ChoiceData
from cogserve.tasks.checks import Measure, TaskChecks, numbered, places_in, previous_in, session_numbers
from cogserve.tasks.unseen import draw_payoffs, estimate_means
from cogserve_api.arrays import Bools, Floats, Ints
from cogserve_api.features import SET_SIZE, STIMULUS
from cogserve_specs.base import TaskSpec
from cogserve_specs.tasks.bandit import BanditSchedule, BanditSpec

GOOD, SWITCHES = "good choices", "switches"
PRESENTATION = "presentation of the stimulus"

_MOST_SHARES, _MOST_SET_SIZES = 8, 6


class BanditChecks(TaskChecks):
    def __init__(self, data: ChoiceData) -> None:
        self.means_are_estimates = data.means is None and data.best is None
        means, self.note = self._means(data)
        best = data.best
        if best is None:
            compared = np.where(data.offered(), np.nan_to_num(means, nan=-np.inf), -np.inf)
            best = compared >= compared.max(axis=1, keepdims=True) - 1e-9
        self.data = replace(data, means=np.nan_to_num(means), best=best)
        self.commonest = commonest_options(data)

    def baseline(self, data: ChoiceData) -> Floats:
        """What the stimulus adds to every option's payoff, as a column."""
        return np.zeros((len(data.trials), 1))

    def replay(self, sessions: ChoiceData, random: np.random.Generator) -> TaskSpec:
        assert sessions.means is not None
        baseline = self.baseline(sessions)
        person = sessions.person_numbers()
        stimulus = sessions.stimulus_numbers()
        pool = numbered(session_numbers(sessions) if self.means_are_estimates else person, stimulus)
        payoffs = draw_payoffs(
            known_payoffs(sessions) - baseline, sessions.means - baseline, pool, person, random
        )
        observed = {name: values.tolist() for name, values in sessions.observed().items()}
        forgone = sessions.shown_whatever_the_choice()
        lists: dict[str, Any] = {
            "payoffs": payoffs + baseline,
            "lengths": np.diff(sessions.session_starts()),
            "offered": sessions.open,
            "feedback": sessions.trials.get("feedback"),
            "shown": None if forgone is None else ~np.isnan(forgone),
        }
        schedule = BanditSchedule(
            options=sessions.labels,
            stimulus=observed.pop(STIMULUS, None),
            stimuli=sessions.stimuli() or None,
            observation=observed,
            attributes={name: np.nan_to_num(values).tolist() for name, values in sessions.attributes.items()},
            **{name: values.tolist() for name, values in lists.items() if values is not None},
        )
        return BanditSpec(schedule=schedule)

    def measures(self, data: ChoiceData) -> Iterator[Measure]:
        series, free = numbered(session_numbers(data), data.stimulus_numbers()), data.is_free()
        position, axis = places_in(series), PRESENTATION if data.stimuli() else "trial"
        good, could_err = good_choices(data)
        yield Measure(GOOD, good, could_err, "share of the best option", position, axis)
        set_size = data.observed().get(SET_SIZE, pd.Series([0])).to_numpy()
        for size in sizes if 1 < len(sizes := np.unique(set_size)) <= _MOST_SET_SIZES else ():
            name, counted = f"set size {size:g}", could_err & (set_size == size)
            yield Measure(f"{GOOD}, {name}", good, counted, f"best option, {name}", position, axis)
        # A choice is set beside the last among the same options. A forced one is taken as among them all.
        if data.open is not None:
            series = numbered(series, *np.packbits(data.open | ~free[:, None], axis=1).T)
        yield from habits(data, series, position, axis)
        yield from shares(data, self.commonest)

    def _means(self, data: ChoiceData) -> tuple[Floats, str]:
        """With a sentence on where they came from."""
        if data.means is not None:
            return data.means, "Payoffs that a person did not meet are drawn around the means in the file."
        baseline, person = self.baseline(data), data.person_numbers()
        known = known_payoffs(data) - baseline
        if data.best is not None:
            note = "Right and wrong choices pay as they did for that person."
            return baseline + _right_and_wrong(known, data.best, person), note
        means, account = estimate_means(
            known, numbered(session_numbers(data), data.stimulus_numbers()), person
        )
        if not (np.isnan(known) & data.offered()).any():
            return baseline + means, f"All payoffs are the file's. The best option is judged as if {account}."
        return baseline + means, (
            "The file does not say what unchosen options would have paid. That, and which was best, is "
            f"estimated from each person's payoffs, as if {account}. The column roles payoffs, means, "
            "chances or best would settle it."
        )


def known_payoffs(data: ChoiceData) -> Floats:
    known = np.full((len(data.trials), len(data.labels)), np.nan)
    for given in (data.payoffs, data.forgone):
        known = known if given is None else np.where(np.isnan(given), known, given)
    chosen, reward = (np.arange(len(known)), data.trials.action.to_numpy()), data.trials.reward.to_numpy()
    known[chosen] = np.where(np.isnan(reward), known[chosen], reward)
    return known


def good_choices(data: ChoiceData) -> tuple[Bools, Bools]:
    """Whether each choice was among the best, and whether both better and worse options were on offer."""
    assert data.best is not None
    could_err = np.asarray(
        (data.offered() & data.best).any(axis=1) & (data.offered() & ~data.best).any(axis=1)
    )
    return data.best[np.arange(len(could_err)), data.trials.action.to_numpy()], could_err


def habits(data: ChoiceData, series: Ints, position: Ints, axis: str) -> Iterator[Measure]:
    """How a choice follows from the one before it in its series."""
    action, previous, reward = data.trials.action.to_numpy(), previous_in(series), data.shown_rewards()
    stayed, counted = action == action[previous], (previous >= 0) & data.is_free()
    yield Measure(SWITCHES, ~stayed, counted, "switch rate", position, axis)
    excess = (reward - pd.Series(reward).groupby(series).transform("mean").to_numpy())[previous]
    yield Measure("stays after more", stayed, counted & (excess > 1e-9), "stay probability, by last payoff")
    yield Measure("stays after less", stayed, counted & (excess < -1e-9), "stay probability, by last payoff")


def commonest_options(data: ChoiceData) -> list[int]:
    picks = np.bincount(data.trials.action, minlength=len(data.labels))
    return sorted(np.argsort(-picks, kind="stable")[:_MOST_SHARES].tolist())


def shares(data: ChoiceData, options: list[int]) -> Iterator[Measure]:
    action, free = data.trials.action.to_numpy(), data.is_free()
    for option in options:
        yield Measure(f"share of {data.labels[option]}", action == option, free, "share of choices")


def _right_and_wrong(known: Floats, best: Bools, person: Ints) -> Floats:
    """Each person's mean payoff for right choices and for wrong ones; everybody's if they met none."""
    levels = []
    for kind in (best, ~best):
        paid = pd.DataFrame(np.where(kind, known, np.nan))
        own = paid.sum(axis=1).groupby(person).sum() / paid.count(axis=1).groupby(person).sum()
        levels.append(own.fillna(own.mean()).fillna(0).to_numpy()[person, None])
    return np.where(best, *levels)
