"""Whose each trial is, in which session, and in what order they were played."""

import numpy as np
import pandas as pd

from cogserve.data.cells import name_key, readings
from cogserve.data.coded import Coded, ascends, groups, in_turn, lie_together, stretches
from cogserve.data.layouts.programs import is_bids
from cogserve.data.sheet import Sheet, option, where
from cogserve.wording import some_of
from cogserve_api.arrays import Floats, Ints
from cogserve_specs.base import InputError

_ROWS_JUDGED = 100_000
_LIKE_NO_ID = {"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "None", "undefined"}


def find_participants(sheet: Sheet) -> None:
    """A table without ids is one person, named after it."""
    table = sheet.table

    def names_people(column: str) -> bool:
        ids = table.sample(column)
        return name_key(column) not in ("id", "name") or not 1 < len(ids.values) == len(ids.codes)

    column = sheet.first("participant", names_people)
    ids = table.coded(column) if column else Coded.constant(table.title, len(table))
    if column and len(table.sample(column).values) == 1 < len(ids.values) <= 3:
        [given], filled = table.sample(column).values, table.filled(column)
        if table.coded(column)[filled].values == [given] and ("" in ids.values or filled.mean() < 0.1):
            ids = Coded.constant(given, len(table))  # it was written only here and there
    sheet.put("participant", ids, column)
    sheet.put("file", Coded.constant("" if is_bids(table.title) else table.title, len(table)))


def put_in_order(sheet: Sheet) -> None:
    """By trial number. Where numbers repeat, blocks or groups must tell them apart."""
    for name in sorted(_LIKE_NO_ID.intersection(sheet.found.coded("participant", blanks=False).values)):
        sheet.notes.append(f"The id {name} is read as a participant's name, and not as a blank.")
    _find_sessions(sheet)
    if (column := _trial_column(sheet)) is None:
        _part_groups_by_their_rows(sheet)
        return
    trial = sheet.table.numbers(column)
    sheet.put("trial", trial, column)
    key = _without_repeats(sheet, column, _ranks(trial))
    if key is not None and not ascends(key):
        order = np.argsort(key, kind="stable")
        if (np.diff(order) < 0)[np.diff(sheet.sessions()[order]) == 0].any():
            sheet.notes.append(f"The rows were not in the order of {column}, and were sorted by it.")
        sheet.keep(order)


def gather(sheet: Sheet) -> None:
    """Once all tables are stacked: bring each person's rows together, and each session's."""
    ids, files = sheet.found.coded("participant"), sheet.found.coded("file")
    if len(files.values) > 1 and groups(sheet.sessions(), files.codes).max() > sheet.sessions().max():
        sheet.put("participant", files.joined(ids))
        sheet.notes.append(
            "The same ids occur in several files. Each file's are taken as its own people, named file/id."
        )
    if not (ascends(sheet.people()) and ascends(sheet.sessions())):
        sheet.keep(np.argsort(in_turn(sheet.people(), sheet.sessions()), kind="stable"))
    given = sheet.found.numbers("trial", blanks=True) if "trial" in sheet.found.cells else np.nan
    if np.isnan(given).any():
        session = sheet.sessions()
        counted = np.arange(1.0, len(sheet) + 1) - np.flatnonzero(np.diff(session, prepend=-1))[session]
        sheet.put("trial", np.where(np.isnan(given), counted, given))


def _find_sessions(sheet: Sheet) -> None:
    column = sheet.first("session")
    session = sheet.table.coded(column, blanks=False) if column else Coded.constant("", len(sheet))
    if column := sheet.first("condition"):
        sheet.put("condition", condition := sheet.table.coded(column, blanks=False))
        session = condition.joined(session)
    sheet.put("session", session)


def _trial_column(sheet: Sheet) -> str | None:
    table = sheet.table
    if "trial" in sheet.named:
        return sheet.first("trial")
    numbered = [column for column in sheet.candidates("trial") if table.mostly(column, readings)]
    if len(loops := sheet.candidates("loop")) == 1:  # among several, the order of the file is the surer guide
        numbered += [column for column in loops if table.filled(column).all()]
    complete = [column for column in numbered if table.filled(column).all()]
    return sheet.use("trial", (complete or numbered)[0]) if numbered else None


def _without_repeats(sheet: Sheet, column: str, trial: Ints) -> Ints | None:
    """A key that sorts the rows, or None if only the file's order can."""
    blocks: list[Ints] = []

    def key() -> Ints:
        return in_turn(sheet.sessions(), *sorted(blocks, key=stretches), trial)

    if not _repeats(found := key()):
        return found
    for block in [*sheet.candidates("block"), *sheet.candidates("loop"), *sheet.candidates("kind")]:
        own = groups(sheet.sessions(), sheet.table.coded(block).codes)
        is_kind = sheet.headers.role_of(block) == "kind"
        if own.max() > sheet.sessions().max() and (lie_together(own) or not is_kind):
            by_number = sheet.table.holds_numbers(block) and sheet.table.filled(block).all()
            blocks.append(_ranks(sheet.table.numbers(block)) if by_number else own)
            if not _repeats(found := key()):
                return found
    for stimulus in sheet.candidates("stimulus")[:1]:
        shown = sheet.table.coded(stimulus)
        are_interleaved = not lie_together(groups(sheet.sessions(), shown.codes))
        recurs = 2 * len(shown.values) <= len(sheet) and (are_interleaved or "stimulus" in sheet.named)
        if recurs and not _repeats(in_turn(found, shown.codes)):
            sheet.notes.append(
                f"{column} counts each {stimulus} apart, so rows stay in the order of the file."
            )
            return None
    conditions = [each for each in sheet.candidates("treatment") if name_key(each) == "condition"]
    for group in [*sheet.candidates("group"), *conditions]:
        if _part_people(sheet, group) and not _repeats(found := key()):
            return found
    raise _repeated(sheet, column, found)


def _part_groups_by_their_rows(sheet: Sheet) -> None:
    """Without trial numbers, an id that has its rows in two groups is two people."""
    for group in sheet.candidates("group"):
        if lie_together(groups(sheet.people(), sheet.table.coded(group).codes)):
            _part_people(sheet, group)
    runs = stretches(own := sheet.sessions())
    if own.max() + 1 < runs < len(own) / 10:
        again = np.bincount(own[np.diff(own, prepend=-1) != 0])[own] > 1
        who = some_of(sheet.found.coded("participant")[again].values, 4)
        sheet.notes.append(
            f"The rows of {who} come in separate stretches, which are read as one session each."
        )


def _part_people(sheet: Sheet, group: str) -> bool:
    ids = sheet.found.coded("participant")
    parted = sheet.table.coded(group).joined(ids)
    if len(parted.values) == len(ids.values):
        return False
    sheet.put("participant", parted)
    same = "" if sheet.is_own else f"; if they are the same people, give {option('condition', group)}"
    sheet.notes.append(f"Each {group} has its own participants, named {group}/participant{same}.")
    return True


def _repeated(sheet: Sheet, column: str, key: Ints) -> InputError:
    position = int(pd.Index(key).duplicated().argmax())
    own = np.flatnonzero(sheet.people() == sheet.people()[position])[:_ROWS_JUDGED]
    table, key = sheet.table.rows(own), groups(key[own])
    advice = f"remove the repeat, or tell them apart with {option('participant', 'NAME')} or session=NAME"
    for other in sorted(table.columns, key=lambda other: stretches(table.coded(other).codes)):
        cells = table.coded(other)
        if (
            other not in sheet.taken
            and 2 * len(cells.values) <= len(own)
            and not _repeats(in_turn(key, cells.codes))
        ):
            if lie_together(cells.codes):
                ways = (option(role, other) for role in ("participant", "session", "block"))
                advice = "{} if it names people, {} to start afresh, or {} to carry on".format(*ways)
            else:
                advice = f"{option('stimulus', other)} or {where(f'{other}={cells.values[0]}')}"
            advice = f"{other} tells them apart, so give {advice}"
            break
    who, number = sheet.found.cell(position, "participant"), sheet.table.cell(position, column)
    problem = f"{who} already has a trial {number}; {advice}; --columns trial= keeps the order of the file"
    return sheet.table.error(position, column, problem)


def _ranks(numbers: Floats) -> Ints:
    if 0 <= numbers.min() <= numbers.max() < 2**31 and ((whole := numbers.astype(np.int64)) == numbers).all():
        return np.asarray(whole)
    return pd.factorize(numbers, sort=True)[0]


def _repeats(key: Ints) -> bool:
    if (key[1:] > key[:-1]).all():
        return False
    return not (np.diff(np.sort(key[:_ROWS_JUDGED])).all() and np.diff(np.sort(key)).all())
