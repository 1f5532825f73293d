"""The one reader of users' tables: delimited text, workbooks and Parquet.

table = read_table(path, expected=["deck", "win"])
decks, wins = table.text("deck"), table.numbers("win", "gain")
"""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow

from cogserve.data.cells import BLANKS, name_key, readings
from cogserve.data.grids import TOP_ROWS, Grid, read_grids
from cogserve.data.table import Table
from cogserve_specs.base import InputError

ROW_NAMES = "row names"
"""The name given to a first column without a header, as R and pandas write one."""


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
