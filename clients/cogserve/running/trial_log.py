"""Turns on their way to the trial table.

They are kept, and spilled, as *stretches*: a row for a lane's consecutive steps in one episode, with a list
in each column that changes from step to step. In long episodes that is far smaller than the table itself.
"""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from cogserve.playing.loop import Turn
from cogserve.running.trial_table import final_columns, name_of_set, step_columns, unrolled
from cogserve.transport.cohorts import Environment
from cogserve_api.arrays import GOES_ON, TERMINATED, TRUNCATED, AnyArray, Ints, grown
from cogserve_api.features import Words
from cogserve_api.play import Feedback

_SHORT_TAPE, _LONG_TAPE = 1 << 20, 1 << 26
_NUMBERS = ("observation", "outcomes", "bonus", "forgone")
_FIELDS: dict[str, type[np.generic]] = {
    "chosen": np.int32,  # rows of the option table
    "ending": np.uint8,
    "withheld": np.uint8,
    **dict.fromkeys(("reward", "final", *_NUMBERS), np.float64),
}
_NUMBERS_WAITING = 1000


class TrialLog:
    def __init__(self, environment: Environment, episode: AnyArray, step: AnyArray) -> None:
        """`episode` and `step` say where each lane stands before the first turn."""
        self.task, self.options = environment.task, environment.options
        self.episode, self.step = episode.astype(np.int32), step.astype(np.int32)
        self._waiting: list[Turn] = []
        self._rows_waiting, self._most_waiting = 0, _NUMBERS_WAITING // (1 + len(self.task.observation))
        self._lanes: list[Ints] = []  # of each turn
        self._tapes: defaultdict[str, _Tape] = defaultdict(_Tape)
        self.bytes = 0

    def add(self, turn: Turn) -> None:
        """Small turns wait, to be written many at once."""
        self._waiting.append(turn)
        self._rows_waiting += len(turn.choices)
        if self._rows_waiting > self._most_waiting:
            self._write_waiting()

    def rows(self) -> list[dict[str, Any]]:
        """The trial table's rows, from `episode` on."""
        return list(pa.table(unrolled(pa.table(self.stretches()[1]))).to_pylist())

    def stretches(self) -> tuple[Ints, dict[str, Any]]:
        """The lane of each stretch, and the columns. They are in order of lane, then time."""
        self._write_waiting()
        order = _Order(self._lanes)
        ending = order.of(self._field("ending"))
        is_last = ending != GOES_ON
        is_last[order.lane_ends - 1] = True
        last = np.flatnonzero(is_last)
        place = order.lane_ends.searchsorted(last, "right")
        lanes, earlier = order.lanes[place], np.arange(len(last)) - place.searchsorted(place)
        offsets = pa.array(np.append(0, last + 1).astype(np.int32))

        choice, shown = self._choices(order)
        blocks = [self._field(name).reshape(len(ending), -1) for name in _NUMBERS]
        numbers = [order.of(column) for block in blocks for column in block.T]
        if self.task.withheld:
            numbers.append(1.0 - order.of(self._field("withheld")))
        for column, feature in enumerate(self.task.observation):
            if feature.labels:
                numbers[column] = _text(Words.of(feature.labels).places(numbers[column]), feature.labels[:])
        final = self._final_observations(order, last)
        reward = order.of(self._field("reward"))
        listed = partial(pa.ListArray.from_arrays, offsets)
        return lanes, {
            "episode": self.episode[lanes] + earlier.astype(np.int32),
            "step": np.where(earlier == 0, self.step[lanes], 0) + 1,
            "choice": listed(choice),
            "reward": listed(reward),
            "terminated": ending[last] == TERMINATED,
            "truncated": ending[last] == TRUNCATED,
            "options": listed(shown),
            **dict(zip(step_columns(self.task), map(listed, numbers), strict=True)),
            **{name: final[feature] for name, feature in final_columns(self.task).items()},
        }

    def _write_waiting(self) -> None:
        if not self._waiting:
            return
        views, chosen, feedback = zip(*self._waiting, strict=True)
        lanes, observation, sets = zip(*views, strict=True)
        fields = dict(zip(Feedback._fields, zip(*feedback, strict=True), strict=True))
        if len(self.options) > 1:
            chosen = (self.options.first[np.concatenate(sets)] + np.concatenate(chosen),)
        final = tuple(each.observation for each in fields["final"] if each)
        fields |= {"chosen": chosen, "observation": observation, "final": final}
        for name, dtype in _FIELDS.items():
            if parts := [each for each in fields[name] if each is not None]:
                self.bytes += self._tapes[name].write(parts, dtype)
        for each in lanes:
            is_new = not (self._lanes and each is self._lanes[-1])
            self.bytes += 16 + is_new * (100 + 2 * each.nbytes)  # sorting takes room too
            self._lanes.append(each)
        self._waiting, self._rows_waiting = [], 0

    def _choices(self, order: "_Order") -> tuple[Any, Any]:
        """The label of each choice, and the name of the set that it was made from."""
        options, chosen = self.options, self._field("chosen")
        if len(options) == 1:
            rows, place = np.arange(len(options.labels)), order.of(chosen.astype(_code_type(options.labels)))
            shown = _text(np.zeros(len(place), np.int8), [name_of_set(options, 0)])
        else:
            rows, place = np.unique(order.of(chosen), return_inverse=True)
            sets, set_of_row = np.unique(options.sets_of(rows), return_inverse=True)
            shown = _text(set_of_row[place], [name_of_set(options, each) for each in sets])
        return _text(place, [options.labels[row] for row in rows]), shown

    def _final_observations(self, order: "_Order", last: Ints) -> AnyArray:
        """A row for each feature. It is NaN for a stretch whose episode goes on."""
        if not (features := len(self.task.observation)):
            return np.zeros((0, len(last)))
        ended = self._field("ending") != GOES_ON
        known = np.vstack([np.full(features, np.nan), self._field("final").reshape(-1, features)])
        return known[order.of(ended.cumsum() * ended)[last]].T.copy()

    def _field(self, name: str) -> AnyArray:
        return self._tapes[name].read().view(_FIELDS[name])


class _Tape:
    """Numbers laid end to end. Numpy asks for huge pages, so this fills in half the time of a `bytearray`."""

    def __init__(self) -> None:
        self._held, self._length = np.zeros(0, np.uint8), 0

    def write(self, parts: list[AnyArray], dtype: type[np.generic]) -> int:
        """Returns the bytes that they take."""
        values = np.concatenate(parts) if len(parts) > 1 else parts[0]
        start, end = self._length, self._length + values.size * np.dtype(dtype).itemsize
        if end > len(self._held):  # pages cost nothing until used, and every move costs new ones
            self._held = grown(self._held, _LONG_TAPE if _SHORT_TAPE < end < _LONG_TAPE else end)
        self._held[start:end].view(dtype)[:], self._length = values.ravel(), end
        return end - start

    def read(self) -> AnyArray:
        return self._held[: self._length]


class _Order:
    """From the order of play to the order of lane, then time."""

    def __init__(self, lanes_of_turns: list[Ints]) -> None:
        self._turns, self._sorting, self.lanes = len(lanes_of_turns), None, lanes_of_turns[0]
        if all(each is self.lanes or np.array_equal(each, self.lanes) for each in lanes_of_turns):
            steps = np.full(len(self.lanes), self._turns)
        else:
            played = np.concatenate(lanes_of_turns, dtype=np.int32)
            self._sorting, counts = by_lane(played), np.bincount(played)
            self.lanes = np.flatnonzero(counts)
            steps = counts[self.lanes]
        self.lane_ends = steps.cumsum()

    def of(self, column: AnyArray) -> AnyArray:
        """When the same lanes played every turn, sorting is only a transposition."""
        return column.reshape(self._turns, -1).T.ravel() if self._sorting is None else column[self._sorting]


def by_lane(lanes: AnyArray) -> Ints:
    # Numpy's stable sort is a radix sort for 16-bit numbers.
    return np.argsort(lanes.astype(np.uint16) if lanes.max() < 1 << 16 else lanes, kind="stable")


def _code_type(words: list[str]) -> type[np.signedinteger]:
    return np.int8 if len(words) < 128 else np.int32


def _text(codes: AnyArray, words: list[str]) -> Any:
    distinct = pa.array(words).dictionary_encode()
    if len(distinct.dictionary) < len(words):
        codes = distinct.indices.to_numpy()[codes]
    narrow = codes.astype(_code_type(words), copy=False)
    return pa.DictionaryArray.from_arrays(narrow, distinct.dictionary, safe=False)
