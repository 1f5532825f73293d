"""The one reader of users' tables: delimited text, workbooks and Parquet.

    table = read_table(path, expected=["deck", "win"])
    decks, wins = table.text("deck"), table.numbers("win", "gain")

Names match in any case and spacing. Every fault is an `InputError` that names the file, row and column.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow
from numpy.typing import NDArray

from cogserve.data.cells import BLANKS, decimal_mark, name_key, readings
from cogserve.data.grids import TOP_ROWS, Grid, read_grids
from cogserve_api.arrays import Floats
from cogserve_specs.base import InputError

ROW_NAMES = "row names"
"""The name given to a first column without a header, as R and pandas write one."""

_FLAGS = {
    "true": True,
    "t": True,
    "yes": True,
    "1": True,
    "false": False,
    "f": False,
    "no": False,
    "0": False,
}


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


def read_table(path: str | Path, expected: Iterable[str] = ()) -> Table:
    """`expected` lists column names that help to tell the header from a title, and the sheet from others."""
    first, *others = read_tables(path, expected)
    if others:
        raise InputError(f"{path} has {len(others) + 1} sheets that could be the table: keep only one")
    return first


def read_tables(path: str | Path, expected: Iterable[str] = ()) -> list[Table]:
    """A table for each sheet that has as many of the expected columns as any other."""
    path, keys = Path(path), {name_key(name) for name in expected}
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            tables = [_parquet(path)]
        else:
            tables = [_below_header(grid, keys) for grid in read_grids(path)]
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}") from error
    tables = [table for table in tables if len(table)]
    if not tables:
        raise InputError(f"{path} has no rows of data")
    matches = [len(keys & {name_key(column) for column in table.columns}) for table in tables]
    return [table for table, count in zip(tables, matches, strict=True) if count == max(matches)]


def _parquet(path: Path) -> Table:
    try:
        cells = pd.read_parquet(path)
    except pyarrow.ArrowException as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error
    cells = cells.reset_index(drop=not any(cells.index.names)).rename(columns=str)
    return Table(str(path), cells.set_axis(range(1, len(cells) + 1)))


def _below_header(grid: Grid, keys: set[str]) -> Table:
    filled = (grid.cells != "").sum(axis=1)
    cells = grid.cells[filled > 0]
    if len(cells):
        comment = cells[0].str.match(r"#\s") & (filled[filled > 0] < filled.median())
        cells = cells[~(comment | cells[0].str.fullmatch(r"[-=_]{3,}|```\w*"))]
    if cells.empty:
        return Table(grid.source, cells)

    def header_score(row: list[str]) -> tuple[int, int]:
        words = [cell for cell in row if cell.lower() not in BLANKS and not readings(cell)]
        return len(keys & {name_key(word) for word in words}), len(words)

    top = cells.loc[:TOP_ROWS].to_numpy().tolist() or [cells.iloc[0].tolist()]
    position = max(range(len(top)), key=lambda row: header_score(top[row]))
    header, row = top[position], cells.index[position]
    matches, words = header_score(header)
    if matches or 2 * words > sum(map(bool, header)):
        cells = cells.iloc[position + 1 :]
        cells = cells[(cells != header).any(axis=1)]  # files joined end to end repeat their header
        header = _aligned(
            header, grid.lengths[row - 1] if row <= len(grid.lengths) else None, cells, grid.source
        )
    else:
        header = [""] * len(header)
    kept = [column for column, name in enumerate(header) if name or (cells[column] != "").any()]
    names = [
        header[column] or (f"column {column + 1}" if column or not any(header) else ROW_NAMES)
        for column in kept
    ]
    return Table(grid.source, cells[kept].set_axis(names, axis=1), None if grid.separator == ";" else ".")


def _aligned(header: list[str], length: int | None, cells: pd.DataFrame, source: str) -> list[str]:
    """The header, moved one place right where R has left out the name of its column of row names."""
    named = max(column for column, name in enumerate(header) if name) + 1
    one_more = named < len(header) and len(cells) > 0 and (cells[named] != "").all()
    if one_more and cells[0].is_unique and (length == named or not readings(cells[0].iloc[0])):
        return ["", *header[:-1]]
    beyond = (cells.iloc[:, length or len(header) :] != "").any(axis=1)
    if beyond.any():
        raise InputError(f"{source}, row {beyond.idxmax()}: it has more cells than the header has names")
    return header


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
    return "" if cell is None or cell is pd.NA or str(cell) == "nan" != cell else str(cell)
