"""Trials on which no choice was made."""

import shlex
from collections.abc import Sequence
from itertools import compress

import numpy as np

from cogserve.data.cells import is_blank, readings
from cogserve.data.codes import (
    EMPTY,
    MOST_OPTIONS,
    Options,
    in_order,
    may_be_an_option,
    may_mean_missed,
    plain,
    says_missed,
)
from cogserve.data.sheet import Sheet
from cogserve.wording import some_of
from cogserve_api.arrays import AnyArray, Bools
from cogserve_specs.base import InputError

_ROWS_JUDGED = 100_000


def is_listed(code: str, listed: Sequence[str]) -> bool:
    return any(plain(code) == plain(each) or (each == EMPTY and is_blank(code)) for each in listed)


def missed_option(code: str) -> str:
    return f"--missed={shlex.quote(code or EMPTY)}"


def find_missed(sheet: Sheet, listed: Sequence[str], options: Options | None) -> Bools:
    """Those with a code that the user listed, or that the file shows to be no choice."""
    choice = sheet.found.coded("choice")
    missed = {code for code in choice.values if is_listed(code, listed)}
    doubtful = [code for code in choice.values if not (options and options.label_of(code))]
    missed.update(filter(says_missed, doubtful))
    slow = untimed(sheet) if 0 < len(doubtful) <= MOST_OPTIONS else set()
    chosen = [code for code in choice.values if code not in missed and may_be_an_option(code)]
    for code in doubtful:
        if code in missed or not (code in slow or may_mean_missed(code)):
            continue
        if is_blank(code):
            _check_blank(sheet, code, code in slow)
            missed.add(code)
        elif why := _evidence(sheet, code, [each for each in chosen if each != code], code in slow, options):
            also = "" if options else "; if it is an option, list them all with --options"
            sheet.notes.append(f"A choice of {code} is read as a missed trial, since {why}{also}.")
            missed.add(code)
    return choice.where(missed.__contains__)


def leave_out_missed(sheet: Sheet, missed: Bools) -> int:
    """Returns how many there were."""
    if missed.all():
        raise sheet.found.error(0, "choice", "neither this row nor any other holds a choice")
    everybody = sheet.found.coded("participant").values
    sheet.keep(~missed, "without a choice; nothing is learned or scored there")
    if len(left := sheet.found.coded("participant").values) < len(everybody):
        sheet.notes.append(f"Left out {some_of(sorted(set(everybody) - set(left)))}, who made no choice.")
    return int(missed.sum())


def untimed(sheet: Sheet) -> set[str]:
    """The codes that never have a response time, where nearly all other rows do."""
    choice, column = sheet.found.coded("choice"), next(iter(sheet.candidates("rt")), None)

    def timed(rows: Bools | slice) -> AnyArray:
        has_time = sheet.table.only([str(column)]).rows(rows).numbers(str(column), only=False) > 0
        return np.bincount(choice.codes[rows], has_time, len(choice.values))

    if column is None:
        return set()
    at_first = timed(slice(_ROWS_JUDGED))
    if at_first.sum() <= 0.9 * (at_first[choice.codes[:_ROWS_JUDGED]] > 0).sum():
        return set()
    return set(compress(choice.values, at_first + timed((at_first == 0)[choice.codes]) == 0))


def _rows_of(sheet: Sheet, code: str) -> Bools:
    choice = sheet.found.coded("choice")
    return np.asarray(choice.codes == choice.values.index(code))


def _pay(sheet: Sheet, code: str) -> tuple[float, bool]:
    """What the code always pays, or else NaN, and whether that is a penalty which no other code brings."""
    rows, rewards = _rows_of(sheet, code), sheet.found.numbers("reward", blanks=True)
    own = np.nan_to_num(rewards[rows])
    if np.ptp(own) or np.isnan(rewards).all():
        return np.nan, False
    return own[0], bool(len(own) > 1 and own[0] < 0 and own[0] not in rewards[~rows])


def _check_blank(sheet: Sheet, code: str, is_untimed: bool) -> None:
    """A payoff without a choice may be a penalty, or a sign that the choice has been lost."""
    rows = _rows_of(sheet, code)
    rewards = sheet.found.numbers("reward", blanks=True)
    paid = rows & ((rewards < 0) | (rewards > 0))
    if not paid.any():
        return
    if not (is_untimed or _pay(sheet, code)[1] or (code and rows.mean() < 0.25)):
        problem = f"there is a payoff but no choice; if such trials were missed, give {missed_option(code)}"
        listed = f", and if {code} is an option, list them all with --options" if code else ""
        raise sheet.found.error(int(paid.argmax()), "choice", problem + listed + sheet.way_to_leave_out(rows))
    sheet.notes.append(
        f"{paid.sum():,} row(s) with a choice of {code or EMPTY} have a payoff, which is not counted."
    )


def _evidence(
    sheet: Sheet, code: str, others: list[str], is_untimed: bool, options: Options | None
) -> str | None:
    """Why a number such as 0, -1 or 99 is no choice. If it could as well be an option, that is refused."""
    rows, rewards = _rows_of(sheet, code), sheet.found.numbers("reward", blanks=True)
    number, (pay, is_penalty) = readings(code).get(".", np.nan), _pay(sheet, code)
    if may_mean_missed(code) and np.isnan(rewards[rows]).all() and not np.isnan(rewards).all():
        return "it never has a payoff"
    if not options and len(others) < 2 and abs(number) <= 1:
        return None
    if is_untimed:
        return "it never has a response time"
    if not options and f"{number - 1:g}" in others:
        return None
    if (pay == 0 or is_penalty) and (options or number != 0):
        return "it never pays" if pay == 0 else f"it always costs {-pay:g}, as no choice does"
    if options or (number == 0 and not (pay == 0 or is_penalty)):
        return None
    if number == -1 and "0" in others:
        sheet.notes.append(
            f"A choice of -1 is read as an option, since it pays; {missed_option(code)} says otherwise."
        )
        return None
    raise _undecided(sheet, code, others, int(rows.argmax()))


def _undecided(sheet: Sheet, code: str, others: list[str], position: int) -> InputError:
    listed = shlex.quote(",".join(in_order([code, *others]))) if len(others) < 30 else "and list them"
    problem = f"{code} could be an option or a missed trial; give {missed_option(code)} or --options={listed}"
    return sheet.found.error(position, "choice", problem)
