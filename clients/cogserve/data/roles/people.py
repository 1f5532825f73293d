"""What stays the same within a person, such as their group and age."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from cogserve.data.sheet import Sheet
from cogserve.data.table import ROW_NAMES, Table
from cogserve.wording import some_of
from cogserve_api.arrays import Ints

_ROWS_JUDGED, _LONGEST = 5000, 200
_OF_DESIGN = ("session", "condition")


def read_people(sheet: Sheet) -> pd.DataFrame:
    """A row for each participant. A person's rows must lie together."""
    table, person = sheet.table, sheet.people()
    design = {sheet.used.get(role) for role in _OF_DESIGN}
    columns = [column for column in table.columns if column not in sheet.taken - design]
    if sheet.is_own and "truncated" in columns:
        columns = [column for column in columns if column == "condition"]
    top, described = table.rows(slice(_ROWS_JUDGED)), {}
    for column in columns:
        if _row_of_each(top, column, person[:_ROWS_JUDGED]) is not None:
            rows = _row_of_each(table, column, person)
            if (
                rows is not None
                and (values := values_of(table.only([column]).rows(rows), column)) is not None
            ):
                described[column] = values
    ids = pd.Index(sheet.found.coded("participant").values, dtype="str", name="participant")
    return (
        pd.DataFrame(described, index=range(len(ids)))
        .drop(columns="participant", errors="ignore")
        .set_axis(ids)
    )


def described_by(
    people: pd.DataFrame, tables: Sequence[Table], sheet: Sheet
) -> tuple[pd.DataFrame, list[Table]]:
    """With the columns of any table that has a row for each person, and the tables that have not."""
    others: list[Table] = []
    by_header: dict[tuple[str, ...], list[Table]] = defaultdict(list)
    for table in tables:
        by_header[tuple(table.columns)].append(table)
    for columns, alike in by_header.items():
        column = next(iter(sheet.headers.having("participant", columns)), None)
        table = Table.stacked(alike) if column else alike[0]
        ids = table.coded(column) if column else None
        if ids is None or len(ids.values) < len(table) or people.index.isin(ids.values).mean() < 0.5:
            others += alike
            continue
        new = [each for each in columns if each not in (column, ROW_NAMES, "participant", *people)]
        described = {each: values for each in new if (values := values_of(table, each)) is not None}
        people = people.join(pd.DataFrame(described, index=range(len(table))).set_axis(ids.values))
        names = some_of([Path(each.source).name for each in alike], 3)
        sheet.notes.append(f"There are no trials in {names}, but columns that describe the participants.")
    return people, others


def _row_of_each(table: Table, column: str, person: Ints) -> Ints | None:
    """For each person a row that has their value, if no person has two."""
    starts, filled = np.flatnonzero(np.diff(person, prepend=-1)), table.filled(column)
    rows = np.maximum(np.maximum.reduceat(np.arange(len(table)) * filled, starts), starts)
    codes = table.coded(column).codes
    return None if ((codes != codes[rows][person]) & filled).any() else rows


def values_of(table: Table, column: str) -> "pd.Series[float] | pd.Series[str] | None":
    if table.holds_numbers(column):
        numbers = table.numbers(column, blanks=True)
        if not (np.abs(numbers) > 1e15).any():  # longer ones are codes
            return pd.Series(numbers.astype(np.int64) if (numbers % 1 == 0).all() else numbers)
    words = table.coded(column)
    # In a column of words, `none` is as good a level as any.
    missing = words.where(lambda word: word != "none" and word != "None") & ~table.filled(column)
    return None if missing.all() or max(map(len, words.values)) > _LONGEST else words.series().mask(missing)
