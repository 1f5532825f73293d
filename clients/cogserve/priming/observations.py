"""A task's observation, from the columns of a table of steps."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from cogserve.data.codes import Options
from cogserve.data.sheet import Sheet
from cogserve.data.table import Table
from cogserve.priming.conventions import Conventions
from cogserve.wording import some_of
from cogserve_api.arrays import LARGEST_NUMBER, Floats
from cogserve_api.features import Words
from cogserve_api.v1.play_pb2 import Feature, Reading, TaskInfo
from cogserve_specs.base import InputError

WHOLE = "observation"
"""The role of the only column of an observation."""

Part: TypeAlias = Feature | Reading
_STEMS = (WHOLE, "obs", "state", "s")


class Observations:
    """Its columns hold the task's features, or else the numbers that the task's own program gives."""

    def __init__(self, sheet: Sheet, task: TaskInfo, conventions: Conventions) -> None:
        self.sheet, self.conventions = sheet, conventions
        self.parts: Sequence[Part] = task.observation
        if not all(self._find(task.observation)) and task.readings and all(self._find(task.readings)):
            self.parts = task.readings
        found: list[tuple[Part, str | None]] = list(zip(self.parts, self._find(self.parts), strict=True))
        self.columns = [needed(sheet.table, part.name, column) for part, column in found]
        sheet.taken.update(self.columns)
        renamed = [
            f"{column} is {part.name}" for part, column in found if column != sheet.table.find(part.name)
        ]
        if renamed:
            sheet.notes.append(f"In the observation, {some_of(renamed, 6)}.")

    def values(self) -> Floats:
        return np.column_stack([np.empty((len(self.sheet), 0)), *map(self._read, self.parts, self.columns)])

    def _find(self, parts: Sequence[Part]) -> list[str | None]:
        """Each as the user named it, or under its own name, or by its place."""
        table, named, found = self.sheet.table, self.sheet.named, list[str | None]()
        for place, part in enumerate(parts):
            known = [part.name, *self.conventions.names.get(part.name, ()), *(f"{s}_{place}" for s in _STEMS)]
            given = named.get(part.name)
            if len(parts) == 1:
                known, given = [*known, *_STEMS], given or named.get(WHOLE)
            found.append(table.column(given) if given else table.find(*known))
        return found

    def _read(self, part: Part, column: str) -> Floats:
        table = self.sheet.table
        if isinstance(part, Feature) and part.labels:
            words = Options.listed(part.labels)
            position = words.positions(table.coded(column))
            table.require(position >= 0, column, words.expected)
            return Words.of(words.labels).codes[position]
        values = ordinary_numbers(table, column)
        if isinstance(part, Reading) and part.categories:
            states = part.first + np.arange(part.categories)
            table.require(np.isin(values, states), column, f"a state from {states[0]} to {states[-1]}")
            return np.asarray(values[:, None] == states, np.float64)
        largest = self.conventions.angles.get(part.name, np.inf)
        table.require(np.abs(values) <= largest, column, "an angle in radians")
        return values


def needed(table: Table, role: str, column: str | None) -> str:
    if column is None:
        advice = f"name it in priming.columns, as {role}: NAME"
        raise InputError(f"{table.source} has no column named {role}: {table.describe_columns()}; {advice}")
    return column


def ordinary_numbers(table: Table, column: str, blanks: bool = False) -> Floats:
    values = table.numbers(column, blanks=blanks)
    table.require(~(np.abs(values) > LARGEST_NUMBER / 2), column, "a number of an ordinary size")
    return values
