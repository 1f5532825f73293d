"""Finding a table's header among its titles, comments and data."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise, zip_longest

import numpy as np
import pyarrow.compute as pc

from cogserve.data import arrow
from cogserve.data.arrow import Cells
from cogserve.data.cells import is_blank, name_key, readings
from cogserve.data.table import ROW_NAMES, Table, check_size
from cogserve_api.arrays import Bools, Ints
from cogserve_specs.base import InputError

TOP_ROWS = 100
"""The header must be among this many rows."""

_RULE = r"^(:?[-=_]{3,}[-=_+:]*|```\w*)$"


def numbered_columns(columns: Iterable[Cells]) -> dict[str, Cells]:
    return {f"column {number}": cells for number, cells in enumerate(columns, 1)}


def has_no_header(table: Table) -> bool:
    return all(column.removeprefix("column ").isdigit() for column in table.columns)


def matches(names: Iterable[str], keys: set[str]) -> int:
    """How many of the names are among the expected `keys`, alone or after a prefix such as `mouse.`."""
    return len(keys & {name_key(each) for name in names for each in (name, name.rpartition(".")[2])})


def from_rows(source: str, rows: Sequence[Sequence[str]], keys: set[str], title: str) -> Table:
    check_size(source, len(rows), max(map(len, rows), default=0))
    columns = (arrow.from_text(list(cells)) for cells in zip_longest(*rows, fillvalue=""))
    return below_header(Table.of(source, numbered_columns(columns), title=title), keys)


def below_header(grid: Table, keys: set[str], width_of: Callable[[int], int] | None = None) -> Table:
    """A grid's data, under their names. `width_of` says how many cells a row was written with."""
    grid = grid.rows(~_hold_nothing(grid)) if len(grid) else grid
    if not len(grid):
        return grid
    top = list(
        zip(*(arrow.as_texts(cells[:TOP_ROWS]).to_pylist() for cells in grid.cells.values()), strict=True)
    )
    if (position := _header_row(top, keys)) is None:
        return grid.only(column for column in grid.columns if _written(grid.cells[column]).any())
    header, width = list(top[position]), width_of and width_of(int(grid.row_numbers[position]))
    grid = grid.rows(slice(position + 1, None))
    grid = grid.rows(~_repeat(grid, header))  # files joined end to end repeat their header
    names = {
        number: name or (f"column {number}" if number > 1 else ROW_NAMES)
        for number, name in enumerate(_aligned(header, width, grid), 1)
        if name or _written(grid.cells[f"column {number}"]).any()
    }
    times = Counter(names.values())
    cells = {
        name if times[name] == 1 else f"{name} (column {number})": grid.cells[f"column {number}"]
        for number, name in names.items()
    }
    return replace(grid, cells=cells)


def _header_row(top: list[tuple[str, ...]], keys: set[str]) -> int | None:
    """A header is words that its columns do not hold again. Of such rows, it has the most expected names."""
    if matches(top[0], keys) > 2 and all(cell and not readings(cell) for cell in top[0]):
        return 0
    held: list[Counter[str]] = [Counter(cells) for cells in zip(*dict.fromkeys(top), strict=True)]
    numbers = {cell: found for cells in held for cell in cells if (found := readings(cell))}

    def merit(row: tuple[str, ...]) -> tuple[int, int]:
        values = [next(iter(numbers[cell].values())) for cell in row if cell in numbers]
        words = [place for place, cell in enumerate(row) if cell not in numbers and not is_blank(cell)]
        new = [row[place] for place in words if held[place][row[place]] == 1]
        known, counts_trials = matches(new, keys), all(two - one == 1 for one, two in pairwise(values))
        is_header = 2 * len(new) > len(words) + len(values) or not values or (known and counts_trials)
        return (known, len(new)) if is_header else (0, 0)

    merits = list(map(merit, top))
    position = merits.index(max(merits))
    # A title over a table that has no header is far narrower than the table.
    is_title = not merits[position][0] and sum(map(bool, top[position])) == 1 < sum(map(bool, top[-1])) - 1
    return position if any(merits[position]) and not is_title else None


def _hold_nothing(grid: Table) -> Bools:
    """Empty rows, comments, and lines drawn across the table."""
    first, *others = grid.cells.values()
    starts = arrow.each(first, lambda cells: pc.match_substring_regex(cells, "^([-#=_`:]|$)"))
    suspects = grid.rows(starts)
    written = np.sum([_written(cells) for cells in suspects.cells.values()], axis=0)
    usual = np.median(np.sum([_written(cells[:TOP_ROWS]) for cells in (first, *others)], axis=0))

    def match(place: int, pattern: str) -> Bools:
        cells = list(suspects.cells.values())[min(place, len(others))]
        return arrow.each(cells, lambda cells: pc.match_substring_regex(cells, pattern))

    comment = match(0, r"^#\s") & (written < usual)
    starts[starts.copy()] = (written == 0) | comment | match(0, _RULE) | (match(0, "^$") & match(1, _RULE))
    return starts


def _repeat(grid: Table, header: list[str]) -> Bools:
    rows: Ints | None = None
    for cells, name in zip(grid.cells.values(), header, strict=True):
        if name and (rows is None or len(rows)):
            own = cells if rows is None else cells.take(rows)
            same = arrow.each(own, partial(pc.equal, name))
            rows = np.flatnonzero(same) if rows is None else rows[same]
    repeats = np.zeros(len(grid), np.bool_)
    repeats[rows] = True
    return repeats


def _aligned(header: list[str], width: int | None, grid: Table) -> list[str]:
    """The header, moved one place right where R has left out the name of its column of row names."""
    columns, named = list(grid.cells.values()), max(place for place, name in enumerate(header) if name) + 1
    if named < len(header) and len(grid) and _written(columns[named]).all():
        is_unique = len(arrow.distinct(columns[0])[1]) == len(grid)
        if is_unique and (width == named or not readings(grid.cell(0, "column 1"))):
            return ["", *header[:-1]]
    for cells in columns[width or len(header) :]:
        if (beyond := _written(cells)).any():
            row = grid.row_numbers[beyond.argmax()]
            raise InputError(f"{grid.source}, row {row}: it has more cells than the header has names")
    return header


def _written(cells: Cells) -> Bools:
    return arrow.each(cells, lambda texts: pc.not_equal(texts, ""))
