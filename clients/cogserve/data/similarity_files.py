"""IBL's tables of similarities, from files: pairs, a square matrix, or a vector for each value."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from cogserve.data.cells import as_labels, name_key, readings
from cogserve.data.reading import ROW_NAMES, read_table
from cogserve.data.table import Table
from cogserve.wording import some_of
from cogserve_specs.agents.similarity import ROUNDING
from cogserve_specs.base import InputError

_OF_ROW_NUMBERS = ("id", "index", "row", "pair", "pairid")
_OF_VALUES = ("value", "item", "stimulus", "label", "name")


def read_pairs(path: str, name: str) -> dict[str, Any]:
    """The fields of a similarity. Of several columns of similarities, it is the one with its name."""
    table = read_table(path, [name])
    if matrix := _as_matrix(table):
        return matrix
    if len(table.columns) < 3:
        raise InputError(
            f"{path} needs two columns of values and one of similarities: {table.describe_columns()}"
        )
    if readings(table.columns[-1]):
        raise InputError(f"{path} starts with a pair; add a first row that names the columns")
    alike = _column_of_similarities(table, name)
    first, second = map(table.text, _columns_of_pairs(table, alike))
    return {"pairs": list(zip(first, second, _similarities(table, alike), strict=True))}


def read_vectors(path: str) -> dict[str, Any]:
    table = read_table(path)
    if len(table.columns) < 2:
        raise InputError(f"{path} needs a column of values, and their numbers beside it")
    column = _column_of_values(table)
    values = table.text(column)
    table.require(~pd.Index(values).duplicated(), column, "a new value")
    others = [each for each in table.columns if each != column and not _numbers_rows(table, each)]
    vectors = np.column_stack([table.numbers(each) for each in others or [column]])
    return {"vectors": dict(zip(values, vectors.tolist(), strict=True))}


def _as_matrix(table: Table) -> dict[str, Any] | None:
    """A matrix has the same values along its top as down its side. Numbers there look like no header."""
    first, *columns = table.columns
    top = as_labels(columns)
    if len(table) == len(columns) + 1:
        top = [table.text(column, blanks=True)[0] for column in columns]
        table = table.rows(np.arange(1, len(table)))
    side = table.text(first, blanks=True).tolist()
    if len(side) != len(top) or set(side) != set(top):
        return None
    column_of = dict(zip(top, columns, strict=True))
    return {"values": side, "matrix": [_similarities(table, column_of[value]) for value in side]}


def _similarities(table: Table, column: str) -> list[float]:
    alike = table.numbers(column)
    table.require(np.abs(alike) <= 1 + ROUNDING, column, "a similarity from 0 to 1")
    return list(alike.tolist())


def _column_of_similarities(table: Table, name: str) -> str:
    columns = [column for column in table.columns if not _numbers_rows(table, column)]
    possible = [column for column in columns if _could_be_similarities(table, column)]
    if len(columns) > 3 and (named := table.find(name)) in possible:
        return str(named)
    for likely in ([column for column in columns if "similarit" in column.lower()], possible):
        if len(likely) == 1:
            return likely[0]
    return table.columns[-1] if len(columns) <= 3 else table.column(name)


def _columns_of_pairs(table: Table, alike: str) -> Sequence[str]:
    """Among more than two, they are those that have values in common."""
    columns = [column for column in table.columns if column != alike]
    for is_spare in _could_be_similarities, _numbers_rows:
        if len(rest := [column for column in columns if not is_spare(table, column)]) >= 2:
            columns = rest
    values = {column: set(table.sample(column).values) for column in columns}
    pairs = [(a, b) for a, b in combinations(columns, 2) if len(columns) == 2 or values[a] & values[b]]
    if len(pairs) != 1:
        raise InputError(
            f"{table.source}: cannot tell which two of {some_of(columns)} name the pair; remove the others"
        )
    return pairs[0]


def _column_of_values(table: Table) -> str:
    """The one of words, or else the first that could name the rows."""
    in_words = [column for column in table.columns if not table.mostly(column, readings)]
    first, second, *_ = table.columns
    if first == ROW_NAMES and _numbers_rows(table, first) and _names_values(table, second):
        first = second
    headed = [column for column in table.columns if name_key(column) in _OF_VALUES]
    return [*in_words, *headed, first][0]


def _could_be_similarities(table: Table, column: str) -> bool:
    return (
        table.holds_numbers(column) and not (np.abs(table.numbers(column, blanks=True)) > 1 + ROUNDING).any()
    )


def _numbers_rows(table: Table, column: str) -> bool:
    """R and pandas write such a column first, and give it no name."""
    is_headed_so = column == ROW_NAMES or name_key(column) in _OF_ROW_NUMBERS
    return is_headed_so and table.holds_numbers(column) and bool((np.diff(table.numbers(column)) > 0).all())


def _names_values(table: Table, column: str) -> bool:
    """Words do, and so do whole numbers that never repeat."""
    if not table.holds_numbers(column):
        return True
    numbers = table.numbers(column)
    return bool((numbers % 1 == 0).all() and len(set(numbers)) == len(numbers) and len(table.columns) > 3)
