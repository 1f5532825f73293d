"""Deciding which column of a long table has a role, by its name and by what it holds."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from cogserve.data import codes
from cogserve.data.cells import BLANKS
from cogserve.data.headers import candidates
from cogserve.data.table import Table
from cogserve_api.arrays import AnyArray, Bools, Floats
from cogserve_specs.base import InputError
from cogserve_specs.fit import DataSpec


class Columns:
    """A table, with what has been decided about it so far."""

    def __init__(self, table: Table, spec: DataSpec) -> None:
        self.table, self.iowa = table, spec.task == "iowa"
        self.named = {str(role): header for role, header in spec.columns.items()}
        self.found: dict[str, str] = {}
        self.notes: list[str] = []

    def candidates(self, role: str) -> list[str]:
        return [column for column in candidates(self.table, role, self.named) if self.values(column)]

    def only(self, role: str, columns: list[str], meaning: Callable[[str], AnyArray]) -> str:
        """The first of the columns, provided that the others say the same."""
        for other in columns[1:]:
            if not np.array_equal(meaning(columns[0]), meaning(other), equal_nan=True):
                raise self.ask(role, f"{columns[0]} and {other} could both be the {role}")
        self.found[role] = columns[0]
        return columns[0]

    def ask(self, role: str, problem: str) -> InputError:
        return InputError(f"{self.table.source}: {problem}; name the column with --columns {role}=NAME")

    def keep(self, kept: Bools, which: str) -> None:
        if not kept.all():
            self.notes.append(f"Left out {(~kept).sum():,} row(s) {which}.")
            self.table = self.table.rows(kept)

    def numbers(self, column: str) -> Floats:
        return self.table.numbers(column, blanks=True)

    def each(self, column: str, convert: Callable[[str], object]) -> AnyArray:
        """The function of every cell, computed once for each distinct one."""
        positions, cells = pd.factorize(self.table.text(column, blanks=True))
        return np.array([convert(cell) for cell in cells])[positions]

    def values(self, column: str) -> set[str]:
        """The first thousand or so that differ."""
        first = ~self.table.cells[column].duplicated().to_numpy()
        cells = self.table.rows(np.flatnonzero(first)[:1000]).text(column, blanks=True)
        return {codes.plain(cell) for cell in cells} - set(BLANKS)

    def mostly(self, column: str, understands: Callable[[str], object]) -> bool:
        """Most cells will do, so that a bad one is refused later and does not hide the column."""
        cells = self.table.cells[column].head(1000).dropna().astype(str)
        counts = cells[~cells.str.lower().isin(BLANKS)].value_counts()
        return bool(2 * counts[[bool(understands(str(cell))) for cell in counts.index]].sum() > counts.sum())
