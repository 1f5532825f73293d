"""Trials as they were found in files, before their choices are decoded."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cogserve.data.table import Table
from cogserve_api.arrays import Floats

FORGONE = "payoff_"
"""With an option's label, the name of the column of what it paid or would have paid."""


@dataclass
class Records:
    """What one table, or one set of wide tables, holds."""

    name: str  # stands for the participant where the file names none
    trials: pd.DataFrame
    """In the order played: `participant`, `session`, `code`, `reward` (NaN if blank) and `options` (JSON or
    empty), then `row` and `column` of the choice's cell, and any `FORGONE` columns."""
    source: str
    columns: dict[str, str]  # the header that was found for each role
    notes: list[str] = field(default_factory=list)


def losses(table: Table, columns: list[str]) -> Floats:
    """Losses as negative numbers, whichever sign the file gives them, with a column for each named."""
    values = np.column_stack([table.numbers(column, blanks=True) for column in columns])
    sign = 1 if (values > 0).sum() > (values < 0).sum() else -1
    for column, cells in zip(columns, values.T, strict=True):
        table.require(
            ~(cells * sign < 0), column, f"a {'positive' if sign > 0 else 'negative'} loss, as elsewhere"
        )
    return -np.abs(values)


def net(wins: Floats, lost: Floats) -> Floats:
    """NaN where a part is blank, unless the file never writes a 0 there and often leaves a blank instead."""
    paid = ~(np.isnan(wins) & np.isnan(lost))
    total = np.where(paid, 0.0, np.nan)
    for part in (wins, lost):
        blank_is_zero = not (part == 0).any() and 4 * np.isnan(part[paid]).sum() > max(paid.sum(), 4)
        total += np.nan_to_num(part) if blank_is_zero else part
    return total
