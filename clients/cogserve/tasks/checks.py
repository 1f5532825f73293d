"""What a task gives to predictive checks: a way to play its recordings again, and the measures to compare."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cogserve.data.choice_data import ChoiceData
from cogserve.data.coded import groups
from cogserve_api.arrays import AnyArray, Bools, Ints
from cogserve_specs.base import TaskSpec


class Measure(NamedTuple):
    """How often something happened, on the decisions that count."""

    name: str
    happened: Bools
    counted: Bools
    panel: str  # the title of its plot, which measures without a position may share
    position: Ints | None = None  # of each decision, from 1, for a curve
    axis: str = "trial"


class TaskChecks(ABC):
    replays_offers = True
    """Whether agents are offered on each trial what the person was."""

    def __init__(self, data: ChoiceData) -> None:
        """A subclass may fill in what it knows of the design, and say in `note` how."""
        self.data, self.note = data, ""

    @abstractmethod
    def replay(self, sessions: ChoiceData, random: np.random.Generator) -> TaskSpec:
        """A task on which a member whose key leaves the remainder k meets the design of the kth session."""

    @abstractmethod
    def measures(self, data: ChoiceData) -> Iterator[Measure]:
        """Of the recording, or of the same rows with agents' choices and what came of them."""


def numbered(*columns: AnyArray) -> Ints:
    """A number from 0 for each combination of values."""
    return groups(*(pd.factorize(column)[0] for column in columns))


def session_numbers(data: ChoiceData) -> Ints:
    lengths = np.diff(data.session_starts())
    return np.arange(len(lengths)).repeat(lengths)


def places_in(series: Ints) -> Ints:
    """Each row's place among those of its series, from 1."""
    return np.asarray(pd.Series(series).groupby(series, sort=False).cumcount() + 1, np.int64)


def previous_in(series: Ints) -> Ints:
    """The row before each in its series, or -1."""
    rows = pd.Series(np.arange(len(series)))
    return np.asarray(rows.groupby(series, sort=False).shift(fill_value=-1), np.int64)
