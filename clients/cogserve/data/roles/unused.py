"""Naming the columns that were not used, and above all those that could change what the trials mean."""

import re
from collections.abc import Collection

import numpy as np

from cogserve.data.cells import name_key
from cogserve.data.coded import Coded, groups, lie_together, stretches
from cogserve.data.roles.amounts import by_option_columns
from cogserve.data.roles.shown import FORCED, FREE
from cogserve.data.sheet import Sheet, option, where
from cogserve.data.table import Table
from cogserve.wording import some_of

_ROWS_JUDGED, _MOST_VALUES = 200_000, 1000
_DIVIDES = ("block", "kind", "treatment", "group", "session", "stimulus")
_SHOWN = re.compile(r"stim|cue|state|context|pair|image|picture|symbol|valence|cond|type")
_SET_ASIDE = re.compile(r"slow|timeout|timedout|miss|catch|exclu|includ|valid|abort")
_SIDES = re.compile(r"left|right|side|offer|(stim|opt|sym|im[ag]).*[12]$")
_FORGONE = re.compile(r"fore?gone|counterf|unchosen")


def notes_on_unused(sheet: Sheet, about_people: Collection[str], roles: Collection[str]) -> list[str]:
    """Only `roles` are advised."""
    notes, rest = [], []
    columns = [
        column for column in sheet.table.columns if column not in sheet.taken and column not in about_people
    ]
    if sheet.is_own:
        columns = [column for column in columns if column == "phase"]
    for family in by_option_columns(sheet):
        if set(each := list(family.values())) <= set(columns) and "forgone" in roles:
            ways = f"{option('forgone', *each)} if they were shown, or payoffs= or chances= for the checks"
            notes.append(f"{some_of(each, 4)} are not used: give {ways}.")
            columns = [column for column in columns if column not in each]
    top = sheet.table.rows(slice(_ROWS_JUDGED))
    for column in columns:
        if top.sample(column).values:
            few = len(top.sample(column).values) <= _MOST_VALUES / 2
            note = _on_possible_ids(sheet, top, column) or (
                few and _note(sheet, column, top.coded(column), roles)
            )
            notes += [note] if note else []
            rest += [] if note else [column[:40]]
    return notes + ([f"Not used: {some_of(rest, 30)}."] if rest and not sheet.is_own else [])


def _on_possible_ids(sheet: Sheet, top: Table, column: str) -> str | None:
    """A table without ids is one person, unless they stand under a header that we do not know."""
    if "participant" in sheet.used or "participant" in sheet.named or sheet.headers.role_of(column):
        return None
    cells, people = top.coded(column), sheet.people()[:_ROWS_JUDGED]
    own = groups(people, cells.codes)
    if own.max() == people.max() or len(own) <= 10 * len(cells.values) or not lie_together(own):
        return None
    are_fractions = top.holds_numbers(column) and (top.numbers(column, blanks=True) % 1 > 0).any()
    if are_fractions or top.holds_flags(column) or any(map(FORCED.search, cells.values)):
        return None
    named, advice = f"{column} ({some_of(cells.values, 4)[:80]})", option("participant", column)
    if "trial" in sheet.used:
        return f"{named} is not used, and trial numbers run on through it. If it names people, give {advice}."
    raise sheet.refusal(
        f"no column is known to hold ids, but {named} may",
        f"give {advice} if it names people, or --columns participant= if the table is one person's",
    )


def _note(sheet: Sheet, column: str, cells: Coded, roles: Collection[str]) -> str | None:
    key, role, values = name_key(column), sheet.headers.role_of(column), some_of(cells.values, 4)
    session = sheet.sessions()[:_ROWS_JUDGED]
    own = groups(session, cells.codes)
    if own.max() == session.max():
        return None
    is_flag, named = sheet.table.holds_flags(column), f"{column} ({values[:80]}) is not used"
    marks_forced = any(map(FORCED.search, [key, *cells.values])) or (is_flag and FREE.match(key))
    if marks_forced and "forced" in roles:
        return f"{named}. If it marks forced trials, give {option('forced', column)}."
    if is_flag and "feedback" in key and "feedback" in roles:
        return f"{named}. If it says whether the reward was shown, give {option('feedback', column)}."
    if is_flag and _SET_ASIDE.search(key):
        usual = cells.values[int(np.bincount(cells.codes).argmax())]
        return f"{named}. If it marks trials to leave out, give {where(f'{column}={usual}')}."
    if _FORGONE.search(key) and "forgone" in roles:
        return f"{named}. If it is another option's payoff, and was shown, give {option('forgone', column)}."
    if role == "loss":
        return f"{named}. To count its losses, name the wins with --columns win=NAME and not net."
    in_blocks = lie_together(own) or stretches(own) < len(own) / 10
    if in_blocks and role in _DIVIDES:
        apart = option("condition" if role in ("treatment", "group") else "session", column)
        one = where(f"{column}={cells.values[-1]}")
        return (
            f"Learning carries on from one {column} to the next ({values[:80]}). To start afresh, give "
            f"{apart}; to read only one, {one}."
        )
    if _SIDES.search(key) and "offered" in roles and "offered" not in sheet.used:
        return f"{named}. If options change sides, name what stood on each with --columns offered=A+B."
    if (role in _DIVIDES or _SHOWN.search(key)) and "stimulus" in roles and "stimulus" not in sheet.used:
        return f"{named}. If it says which pair or cue was shown, give {option('stimulus', column)}."
    return None
