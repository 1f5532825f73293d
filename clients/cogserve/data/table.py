"""A table's columns as text, numbers or flags.

Names match in any case and spacing. Every fault is an `InputError` that names the file, row and column.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow
from numpy.typing import NDArray

from cogserve.data.cells import BLANKS, TRUTH_WORDS, decimal_mark, name_key, readings
from cogserve.data.grids import TOP_ROWS
from cogserve_api.arrays import Floats
from cogserve_specs.base import InputError

_FLAGS = TRUTH_WORDS | {"1": True, "0": False}


@dataclass(frozen=True)
class Table:
    source: str
    cells: pd.DataFrame  # indexed by row number in the file
    usual_mark: str | None = "."  # the decimal mark to assume where the cells prove none

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def find(self, *names: str) -> str | None:
        """The header of the column with the first of these names that the table has."""
        for name in names:
            found = [column for column in self.columns if column == name] or [
                column for column in self.columns if name_key(column) == name_key(name)
            ]
            if len(found) > 1:
                raise InputError(f"{self.source} has {len(found)} columns named {name}: rename all but one")
            if found:
                return found[0]
        return None

    def column(self, *names: str) -> str:
        """Like `find`, for a column that must be there."""
        if (found := self.find(*names)) is None:
            raise InputError(f"{self.source} has no column named {names[0]}: {self.describe_columns()}")
        return found

    def describe_columns(self) -> str:
        shown = ", ".join(column[:40] for column in self.columns[:20])
        return f"its columns are {shown}{', ...' if len(self.columns) > 20 else ''}"

    def text(self, *names: str, blanks: bool = False) -> NDArray[np.object_]:
        """A column as strings. With `blanks`, an empty cell is allowed."""
        column = self.column(*names)
        codes, cells = self._distinct(column)
        values = np.array(cells, dtype=object)
        self.require((values != "")[codes] | blanks, column, "a value")
        return values[codes]

    def numbers(self, *names: str, blanks: bool = False) -> Floats:
        """A column as finite numbers. With `blanks`, an empty cell or NA is allowed, and gives NaN."""
        column = self.column(*names)
        series = self.cells[column]
        values = _plain_numbers(series)
        if values is None:
            values = self._spelled_numbers(column)
        self.require(np.isfinite(values) | (np.isnan(values) & blanks), column, "a number")
        return values

    def holds_numbers(self, column: str) -> bool:
        try:
            return bool(np.isfinite(self.numbers(column, blanks=True)).any())
        except InputError:
            return False

    def flags(self, *names: str) -> NDArray[np.bool_]:
        """A column of true and false, yes and no, or 1 and 0."""
        column = self.column(*names)
        codes, cells = self._distinct(column)
        keys = [cell.lower().removesuffix(".0") for cell in cells]
        self.require(np.array([key in _FLAGS for key in keys], bool)[codes], column, "true or false")
        return np.array([_FLAGS[key] for key in keys], bool)[codes]

    def rows(self, kept: NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        """Some of the rows, under the same row numbers."""
        return replace(self, cells=self.cells.iloc[kept])

    def require(self, good: NDArray[np.bool_], column: str, expected: str) -> None:
        """Refuse the first row that is not good, saying what was expected there."""
        if not good.all():
            position = int(np.argmin(good))
            cell = _text(self.cells[column].iloc[position])
            found = repr(cell[:60]) if cell else "an empty cell"
            raise self.error(position, column, f"expected {expected}, found {found}")

    def error(self, position: int, column: str, problem: str) -> InputError:
        return InputError(f"{self.source}, row {self.cells.index[position]}, column {column}: {problem}")

    def _distinct(self, column: str) -> tuple[NDArray[np.intp], list[str]]:
        series = self.cells[column]
        codes, cells = pd.factorize(
            series.map(_text) if series.dtype == object else series, use_na_sentinel=False
        )
        return codes, [_text(cell) for cell in cells]

    def _top_cells(self) -> list[str]:
        """Text with a mark in it, which may show how the whole file spells numbers."""
        cells = self.cells.head(TOP_ROWS).to_numpy().flat
        return [cell for cell in cells if isinstance(cell, str) and ("," in cell or "." in cell)]

    def _spelled_numbers(self, column: str) -> Floats:
        codes, cells = self._distinct(column)
        mark = decimal_mark(cells) or decimal_mark(self._top_cells())
        values = np.full(len(cells), np.nan)
        for code, cell in enumerate(cells):
            found = readings(cell)
            if mark is None and len(set(found.values())) > 1 and ("," in cell or not self.usual_mark):
                problem = (
                    f"{cell} could be {found['.']:g} or {found[',']:g}: save it without grouping thousands"
                )
                raise self.error(int(np.argmax(codes == code)), column, problem)
            values[code] = np.nan if cell.lower() in BLANKS else found.get(mark or ".", np.inf)
        return values[codes]


def _plain_numbers(series: pd.Series) -> Floats | None:
    """The quick way, for cells that programs wrote."""
    if pd.api.types.is_numeric_dtype(series):
        return series.to_numpy(np.float64, copy=True, na_value=np.nan)
    try:
        values = np.array(pyarrow.array(series).cast(pyarrow.float64()), np.float64)
    except pyarrow.ArrowException:
        return None
    fractions = series[np.isfinite(values) & (values != np.round(values))].astype("str")
    maybe_grouped = fractions.str.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}").all()
    return None if maybe_grouped and series.astype("str").str.contains(".", regex=False).any() else values


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    is_missing = cell is None or cell is pd.NA or (str(cell) == "nan" and not isinstance(cell, str))
    return "" if is_missing else str(cell)
