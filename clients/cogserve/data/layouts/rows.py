"""The rows that are to be read: not those that the user leaves out, nor practice."""

import operator
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from cogserve.data.cells import FLAGS, is_blank, name_key, readings
from cogserve.data.codes import plain
from cogserve.data.sheet import Sheet
from cogserve.wording import some_of
from cogserve_api.arrays import Bools
from cogserve_specs.data_spec import Condition

PRACTICE = re.compile(
    r"^(?!.*(?:no[nt]?|post|after|end)[\W_]?prac).*(?:prac|tutorial|warm.?up)", re.IGNORECASE
)

_PRACTICE_FLAG = re.compile(r"(is)?(prac|practi[cs]e|tutorial|warmup)(trials?|block|phase|round|flag)?")
_ORDERINGS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


def keep_where(sheet: Sheet, conditions: Sequence[Condition]) -> None:
    """Several values for one column are alternatives."""
    values: dict[tuple[str, str], list[str]] = defaultdict(list)
    for column, relation, value in conditions:
        values[sheet.table.column(column), relation].append(value)
    for (column, relation), wanted in values.items():
        if relation in _ORDERINGS:
            for bound in wanted:
                holds = _ORDERINGS[relation](sheet.table.numbers(column, blanks=True), float(bound))
                sheet.keep(holds, f"whose {column} is not {relation} {bound}")
            continue
        cells, listed = sheet.table.coded(column), " or ".join(value or "blank" for value in wanted)
        equal = cells.where(
            {cell for cell in cells.values for value in wanted if _equal(cell, value)}.__contains__
        )
        if relation == "=" and not equal.any():
            listed += f" (it is {some_of(cells.values, 6)})"
        sheet.keep(
            equal == (relation == "="), f"whose {column} is {'not ' if relation == '=' else ''}{listed}"
        )


def _equal(cell: str, value: str) -> bool:
    if plain(cell) == plain(value) or (is_blank(cell) and not value):
        return True
    truths = {"true": "1", "false": "0"}
    one, other = (readings(truths.get(each.lower(), each)).get(".") for each in (cell, value))
    return one is not None and one == other and not re.match(r"0\d", cell) and not re.match(r"0\d", value)


def leave_out_practice(sheet: Sheet, spoken_for: Sequence[str]) -> None:
    """Somebody who has only such rows keeps them, since the word then names a group."""
    asked = set(map(sheet.table.find, spoken_for))
    for column in sheet.table.columns:
        if column not in asked and (practice := _practice(sheet, column)) is not None and practice.any():
            has_others = np.bincount(sheet.people(), ~practice) > 0
            marked = f"that {column} marks as practice; --practice reads them too"
            sheet.keep(~(practice & has_others[sheet.people()]), marked)


def _practice(sheet: Sheet, column: str) -> Bools | None:
    role, table = sheet.headers.role_of(column), sheet.table
    if role == "loop":
        return table.filled(column) if PRACTICE.search(column) else None
    if _PRACTICE_FLAG.fullmatch(name_key(column.rpartition(".")[2])):
        return table.coded(column).where(lambda cell: FLAGS.get(cell.lower()) or PRACTICE.search(cell[:200]))
    if role in ("kind", "block", "session", "treatment", "stage") or re.search(
        "phase|stage|block|type", column
    ):
        is_text = not table.mostly(column, readings) or role
        return table.coded(column).where(lambda cell: PRACTICE.search(cell[:200])) if is_text else None
    return None
