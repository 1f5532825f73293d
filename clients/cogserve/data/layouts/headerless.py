"""A table without a header: the roles that its own numbers prove."""

from itertools import permutations

import numpy as np

from cogserve.data.coded import lie_together
from cogserve.data.formats.header import has_no_header
from cogserve.data.headers import MONEY
from cogserve.data.sheet import Sheet

_ROWS_JUDGED, _MOST_COLUMNS = 20_000, 20


def name_columns(sheet: Sheet) -> None:
    """Give columns their roles as `--columns` would, where the user has not."""
    if not has_no_header(sheet.table) or len(sheet) < 5:
        return
    table = sheet.table.rows(slice(_ROWS_JUDGED))
    free = [column for column in table.columns if column not in map(table.find, sheet.named.values())]
    numbers = {column: table.numbers(column, only=False) for column in free if table.holds_numbers(column)}

    def name(evidence: str, **columns: str) -> None:
        sheet.named |= columns
        listed = ", ".join(f"{column} is the {role}" for role, column in columns.items())
        sheet.notes.append(f"There is no header, but {listed}: {evidence}.")

    counters = [column for column, values in numbers.items() if np.mean(np.diff(values) == 1) > 0.7]
    if counters and "trial" not in sheet.named and numbers[counters[-1]].min() in (0, 1):
        name("it counts the rows", trial=(trial := counters[-1]))
        restarts = np.diff(numbers[trial]) <= 0
        for column in free[: free.index(trial)] if restarts.any() else []:
            ids = table.coded(column)
            may_be_blocks = ids.values[0] in ("0", "1")
            if lie_together(ids.codes) and (restarts == np.diff(ids.codes)).all() and not may_be_blocks:
                if "participant" not in sheet.named:
                    name("it changes where the trials start again", participant=column)
                break
    if sheet.named.keys().isdisjoint(MONEY) and len(numbers) <= _MOST_COLUMNS:
        for win, loss, net in permutations(numbers, 3):
            wins, lost = numbers[win], np.abs(numbers[loss])
            if (
                wins.min() >= 0
                and lost.max() > 0 > numbers[net].min()
                and np.allclose(wins - lost, numbers[net])
            ):
                name(f"it is {win} less {loss}", net=net)
                break
