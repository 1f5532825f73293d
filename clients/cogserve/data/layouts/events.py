"""Logs with a row for each screen or event, made into a row for each trial."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from cogserve.data.cells import TOTAL, readings
from cogserve.data.coded import groups, in_turn
from cogserve.data.codes import plain
from cogserve.data.roles.amounts import money_columns
from cogserve.data.sheet import Sheet
from cogserve.wording import some_of
from cogserve_api.arrays import Bools, Ints

_MOST_KINDS = 8


def one_row_each(sheet: Sheet, choice: str) -> None:
    _leave_out_totals(sheet, choice)
    if money := money_columns(sheet):
        if (outcomes := _rows_of_outcomes(sheet, choice, money)) is not None:
            _join_outcomes(sheet, choice, money, outcomes)
        _leave_out_screens(sheet, choice, money)
        _leave_out_echoes(sheet, [choice, *money])
    _leave_out_unnumbered(sheet, choice, money)


def merge(sheet: Sheet, firsts: Ints, lasts: Ints, mains: Ints) -> None:
    """Make each stretch of rows one: its main row, with blanks filled from the latest of the others."""
    table, cells = sheet.table, {}
    for column, stored in table.cells.items():
        filled = table.filled(column)
        latest = np.maximum.accumulate(np.where(filled, np.arange(len(table)), -1))[lasts]
        cells[column] = stored.take(pa.array(np.where(filled[mains] | (latest < firsts), mains, latest)))
    sheet.keep(mains)
    sheet.table = replace(sheet.table, cells=cells)


def _leave_out_totals(sheet: Sheet, choice: str) -> None:
    first = sheet.table.columns[0]
    possible = ~sheet.table.filled(choice) | (first == choice)
    possible[possible.copy()] = sheet.table.only([first]).rows(possible).coded(first).where(TOTAL.match)
    sheet.keep(~possible, "of totals")


def _rows_of_outcomes(sheet: Sheet, choice: str, money: list[str]) -> Bools | None:
    """The rows that hold the payoffs, if those are not the rows that hold the choices."""
    table, paid, chose = sheet.table, _paid(sheet, money), sheet.table.filled(choice)
    if (paid == chose).all():
        return None
    nonzero = np.any([np.nan_to_num(table.numbers(column, only=False)) != 0 for column in money], axis=0)
    surely_paid, codes = nonzero if nonzero.any() else paid, table.coded(choice)
    dismissals, alone = codes[surely_paid & chose].values, chose & ~surely_paid
    if len(dismissals) > 1 or not alone.any():
        return None
    if dismissals:  # one key ends the feedback, so the real choices must vary and must have no payoff
        are_choices = len(codes[alone].values) > 1 and 2 * (chose & ~paid).sum() >= max(
            paid.sum(), alone.sum()
        )
        return paid if are_choices else None
    if (paid & alone).any():  # other rows hold a 0 in place of a payoff, and only their kind tells them apart
        of_outcomes = np.isin(kind := _kinds(sheet), kind[surely_paid])
        paid = paid & of_outcomes & ~chose & (of_outcomes[alone].mean() < 0.5)
    return paid if 0 < paid.sum() <= 4 * (chose & ~paid).sum() else None


def _join_outcomes(sheet: Sheet, choice: str, money: list[str], paid: Bools) -> None:
    """Each payoff belongs to the last choice since the payoff before it."""
    table, rows, lasts = sheet.table, np.arange(len(sheet)), np.flatnonzero(paid)
    persons_first = np.maximum.accumulate(rows * ~sheet.follows_on())[lasts]
    firsts = np.maximum(persons_first, np.append(0, lasts[:-1] + 1))
    chose = table.filled(choice) & ~paid
    answer = np.maximum.accumulate(np.where(chose, rows, -1))[lasts]
    answered, kind = answer >= firsts, _kinds(sheet)
    # A kind of screen that comes last only once is an instruction before a missed trial.
    times = np.bincount(kind[answer[answered]], minlength=kind.max() + 1)
    answered &= (times[kind[answer]] > 1) | (times.max() <= 3)
    merge(sheet, firsts, lasts, np.where(answered, answer, lasts))
    sheet.table = replace(sheet.table, cells={**sheet.table.cells, **table.only(money).rows(lasts).cells})
    sheet.table = sheet.table.with_column(choice, table.coded(choice)[answer].only(answered))
    sheet.notes.append(
        f"A trial spans several rows, so each {money[0]} goes with the last {choice} before it."
    )
    if others := chose.sum() - answered.sum():
        sheet.notes.append(f"Left out {others:,} row(s) with a {choice} that no {money[0]} follows.")


def _leave_out_screens(sheet: Sheet, choice: str, money: list[str]) -> None:
    """Rows without a payoff are no trials if none of their kind is, or if they answer something else."""
    paid = _paid(sheet, money)
    if paid.all() or not (trials := paid & sheet.table.filled(choice)).any():
        return
    table, columns, unpaid = sheet.table, sheet.candidates("kind"), np.flatnonzero(~paid)
    screens = np.zeros(len(sheet), np.bool_)
    if columns or sheet.candidates("loop"):
        kind, codes = _kinds(sheet), table.coded(choice).codes
        usual = np.bincount(codes, trials)[codes] > 0
        screens = (np.bincount(kind, paid)[kind] == 0) & ~(usual & ("feedback" in sheet.named))
        screens |= ~paid & ~usual & table.filled(choice) & bool(columns)
    screens[unpaid] |= _belong_to_another(sheet, unpaid, np.flatnonzero(trials))
    names = some_of(table.coded(columns[0])[screens].values, 4) if columns else ""
    sheet.keep(~screens, "of other screens, which have no payoff" + (names and f" ({columns[0]}: {names})"))


def _belong_to_another(sheet: Sheet, unpaid: Ints, trials: Ints) -> Bools:
    """Whether each of these rows has the number of the trial before it or after it."""
    if not (numbers := sheet.candidates("trial")[:1]):
        return np.zeros(len(unpaid), np.bool_)
    table = sheet.table.only([*numbers, *sheet.candidates("session"), *sheet.candidates("block")])
    near = trials.take(trials.searchsorted(unpaid) + np.array([[-1], [0]]), mode="clip")
    rows = np.concatenate([unpaid, *near])
    beside = table.rows(rows)
    trial = groups(sheet.people()[rows], *(beside.coded(column).codes for column in beside.columns))
    own, before, after = trial.reshape(3, -1)
    return np.asarray(((own == before) | (own == after)) & beside.filled(numbers[0])[: len(unpaid)])


def _leave_out_echoes(sheet: Sheet, columns: list[str]) -> None:
    """Some logs repeat a trial's choice and payoff for each of its events."""
    for column in sheet.candidates("kind"):
        if not 1 < len(sheet.table.sample(column).values) <= _MOST_KINDS:
            continue
        kinds, said = sheet.table.coded(column), in_turn(*(sheet.table.coded(each).codes for each in columns))
        first, *others = (said[kinds.codes == number] for number in range(len(kinds.values)))
        take_turns = len(first) > 3 and np.mean(np.diff(kinds.codes) != 0) > 0.9
        if take_turns and np.ptp(first) and all(np.array_equal(first, each) for each in others):
            sheet.keep(kinds.codes == 0, f"that repeat the trial of a {column} of {kinds.values[0]}")


def _leave_out_unnumbered(sheet: Sheet, choice: str, money: list[str]) -> None:
    """A missed trial has its participant and its number, and an instruction often has not."""
    table = sheet.table
    if not (empty := ~table.filled(choice)).any():
        return
    for column in money:
        empty[empty.copy()] = np.nan_to_num(table.only([column]).rows(empty).numbers(column, only=False)) == 0
    placed = sheet.found.coded("participant").where(bool)
    numbered = [column for column in sheet.candidates("trial") if table.mostly(column, readings)]
    for column in [*numbered[:1], *sheet.candidates("session")[:1]]:
        placed &= table.filled(column)
    sheet.keep(placed | ~empty, "that belong to no trial")


def _paid(sheet: Sheet, money: list[str]) -> Bools:
    """A column that is filled throughout, as with a total, does not tell one row from another."""
    filled = [sheet.table.filled(column) for column in money]
    in_part = [each for each in filled if not each.all()]
    if len(in_part) < len(filled) and (sheet.table.filled(money[0]).all() or not in_part):
        return np.ones(len(sheet), np.bool_)
    return np.asarray(np.any(in_part, axis=0))


def _kinds(sheet: Sheet) -> Ints:
    """A number for each kind of row. In PsychoPy that is the loops that it is in."""
    named = [sheet.table.coded(column).map(plain).codes for column in sheet.candidates("kind")]
    loops = [sheet.table.filled(column).astype(np.int64) for column in sheet.candidates("loop")]
    return groups(np.zeros(len(sheet), np.int64), *named, *loops)
