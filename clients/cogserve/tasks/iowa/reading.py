"""Recordings of the Iowa task: its decks, their order and its stakes."""

import re
from dataclasses import replace

import numpy as np

from cogserve.data.cells import name_key
from cogserve.data.choice_data import ChoiceData
from cogserve.data.codes import Options, plain
from cogserve.data.roles.amounts import looks_like_a_total
from cogserve.data.roles.choice import choice_column, switches_often
from cogserve.data.roles.lookalikes import ROUNDING
from cogserve.data.sheet import Sheet, option
from cogserve.data.task_reader import TaskReader
from cogserve.wording import some_of
from cogserve_api.arrays import Bools, Floats
from cogserve_specs.base import InputError
from cogserve_specs.tasks.iowa import IowaSpec

DECKS = ("A", "B", "C", "D")

_DECK = re.compile(r"(?:deck|card|pile|stack)?([a-d0-4])(?:deck)?")
_USUAL_WINS = (20, 400)  # wide of any published version's largest
_APART = 1.4  # the bad decks win about twice what the good ones do


class IowaReader(TaskReader):
    labels = DECKS
    finds_design = False
    payoff_unit = 100
    can_lose = True

    def find_choices(self, sheet: Sheet) -> str:
        found, table = sheet.candidates("choice"), sheet.table
        _refuse_play_or_pass(sheet, found)
        if listed := self.spec.options:
            decks = [column for column in found if table.mostly(column, Options.listed(listed).label_of)]
        else:
            decks = [column for column in found if table.mostly(column, _symbol)]
            if not (decks or "choice" in sheet.named):
                decks = [column for column in table.columns if _holds_deck_letters(sheet, column)]
        return choice_column(sheet, decks or found)

    def find_rewards(self, sheet: Sheet) -> None:
        super().find_rewards(sheet)
        if sheet.named.keys().isdisjoint({"net", "total"}) and sheet.used.keys() & {"win", "loss", "net"}:
            _check_payoffs(sheet)

    def options(self, sheet: Sheet) -> Options:
        choice = sheet.found.coded("choice")
        symbols = set(map(_symbol, choice.values))
        first = 1
        if "0" in symbols and "4" not in symbols:
            zeros = choice.where(lambda code: _symbol(code) == "0")
            first = 0 if np.nan_to_num(sheet.found.numbers("reward", blanks=True)[zeros]).any() else 1
        if symbols & set("0123"):
            unsure = " (no 0 or 4 confirms it; --options 0,1,2,3 says otherwise)"
            sheet.notes.append(
                f"Decks {first}-{first + 3} are read as A-D{unsure if first and '4' not in symbols else ''}."
            )
        decks = dict(zip("abcd", DECKS, strict=True)) | {str(n): deck for n, deck in enumerate(DECKS, first)}
        expected = "a deck (A-D, 1-4 or 0-3, or as listed with --options)"
        return Options(list(DECKS), lambda code: decks.get(_symbol(code) or ""), expected)

    def record(self, sheet: Sheet) -> ChoiceData:
        data = super().record(sheet)
        if sheet.is_own and "truncated" in sheet.table.cells:  # agents played it with the usual unit
            return data
        wins = _largest(sheet, data, _wins(sheet, data))
        arrays = (data.open, data.forgone, data.payoffs, data.means, data.best, *data.attributes.values())
        own_decks = isinstance(self.played, IowaSpec) and not self.played.has_published_decks()
        labels_stand = own_decks or self.spec.options or "offered" in sheet.used
        if not labels_stand and all(each is None for each in arrays):
            data = _in_the_usual_order(data, sheet, wins)
        return _with_stakes(data, sheet, np.fmax.reduce(wins, axis=1))


def _symbol(code: str) -> str | None:
    """The letter or digit in `deck_a`, `B'` or `3.0`."""
    found = _DECK.fullmatch(re.sub(r"[\s_'\u2019\u2032\[\]]|(?<=[a-z])-", "", plain(code[:40])))
    return found[1] if found else None


def _holds_deck_letters(sheet: Sheet, column: str) -> bool:
    """Letters show decks under any header, unlike a bare number or a group that happens to be called A."""
    spells_decks = sheet.table.mostly(column, lambda code: _symbol(code) and not plain(code).isdigit())
    cells = sheet.table.sample(column)
    return (
        not sheet.headers.role_of(column) and spells_decks and len(cells.values) > 2 and switches_often(cells)
    )


def _refuse_play_or_pass(sheet: Sheet, choices: list[str]) -> None:
    for column in sheet.table.columns:
        named = re.search("(presented|offered)deck|deck(presented|offered)|play(or)?pass", name_key(column))
        answers = sheet.table.sample(column).values if column in choices or "play" in name_key(column) else []
        if named or {"play", "pass", "accept", "reject"} & set(map(plain, answers)):
            raise InputError(
                f"{sheet.table.source} is from a play-or-pass task (see its column {column}): each deck "
                "was presented and not chosen, so these trials are not free choices among decks"
            )


def _check_payoffs(sheet: Sheet) -> None:
    """A column that was found by its name may hold only a part of each payoff, or all of them so far."""
    if "win" in sheet.used:
        return
    rewards, column = sheet.found.numbers("reward", blanks=True), sheet.used.get("net")
    known, confirm = rewards[~np.isnan(rewards)], option("net", column or "NAME")
    if column is None or set(known[:10_000]) == {0, 1}:
        raise sheet.ask("net", f"no column holds each trial's payoff ({sheet.table.describe_columns()})")
    symbols = sheet.found.coded("choice").map(lambda code: _symbol(code) or "")
    bad_cards = symbols.where(("a", "b", "1", "0" if "0" in symbols.values else "2").__contains__).sum()
    role = sheet.headers.role_of(column)
    if not (known < 0).any() and (role == "win" or (role != "net" and bad_cards >= 30)):
        problem = f"no losses were found beside {column}, which is never negative: losses seem to be missing"
        raise sheet.refusal(
            problem, f"name their column with --columns loss=NAME, or confirm the payoffs with {confirm}"
        )
    size = np.abs(known[:10_000])
    if (
        len(size) >= 10
        and 0 < np.abs(np.diff(known[:10_000])).mean() < size.mean() / 2
        and np.median(size) > 250
    ):
        raise looks_like_a_total(sheet, column)
    for loss in filter(sheet.table.holds_numbers, sheet.candidates("loss")[:1]):
        if not sheet.table.holds_flags(loss):
            possible = ~(rewards + np.abs(sheet.table.numbers(loss, blanks=True)) < -ROUNDING)
            sheet.table.require(possible, column, f"no more to be lost than {loss}")
            sheet.taken.add(loss)


def _in_the_usual_order(data: ChoiceData, sheet: Sheet, wins: Floats) -> ChoiceData:
    """Labs shuffle the decks' places. A and B win more, and A and C lose less at once."""
    person, action = sheet.people(), data.trials.action.to_numpy()
    everybody = np.fmax.reduce(wins, keepdims=True)
    is_split, in_all = _is_split(wins), _is_split(everybody)[0]
    wins = np.where(is_split[:, None], wins, everybody)
    moved = (is_split | in_all) & (wins[:, 2:].max(axis=1) > wins[:, :2].min(axis=1))
    if not moved.any():
        return data
    worst = -_largest(sheet, data, -data.trials.reward.to_numpy())
    worst = np.where(is_split[:, None] & ~in_all, worst, np.fmin.reduce(worst, keepdims=True))
    # A deck that has not lost yet does so rarely, and so by much.
    loss = np.where(worst < wins / _APART, wins - worst, np.inf)
    is_good = wins * _APART < wins.max(axis=1, keepdims=True)
    order = np.where(moved[:, None], np.lexsort([loss, is_good]), np.arange(len(DECKS)))
    sheet.notes[:] = [note for note in sheet.notes if "are read as A-D" not in note]
    first, codes = int(moved.argmax()), sheet.found.coded("choice")
    spelled = [codes.values[codes.codes[np.argmax(action == deck)]] for deck in range(len(DECKS))]
    a, b, c, d = (spelled[deck] for deck in order[first])
    whose = "Decks"
    if not (order == order[first]).all():
        name = sheet.found.coded("participant").values[first]
        whose = f"{moved.sum():,} participant(s) had the decks in another order. For {name}, decks"
    sheet.notes.append(
        f"{whose} {c} and {d} pay like C and D, and {a} and {b} like A and B, so they are "
        f"read as those; --options {','.join(spelled)} keeps the file's order."
    )
    return replace(data, trials=data.trials.assign(action=order.argsort(axis=1)[person, action]))


def _largest(sheet: Sheet, data: ChoiceData, values: Floats) -> Floats:
    """For each person and deck, or NaN if they never chose it."""
    largest = np.full((sheet.people()[-1] + 1, len(data.labels)), np.nan)
    np.fmax.at(largest.ravel(), sheet.people() * len(data.labels) + data.trials.action.to_numpy(), values)
    return largest


def _wins(sheet: Sheet, data: ChoiceData) -> Floats:
    """Before any loss, where the file tells them apart."""
    column = sheet.used.get("win", "")
    return (
        sheet.table.numbers(column, only=False)
        if column in sheet.table.cells
        else data.trials.reward.to_numpy()
    )


def _is_split(wins: Floats) -> Bools:
    """Whether two decks' largest wins are alike, and well above the other two's."""
    least, low, high, most = np.sort(wins, axis=1).T
    return np.asarray((least > 0) & (low < _APART * least) & (high > _APART * low) & (most < _APART * high))


def _with_stakes(data: ChoiceData, sheet: Sheet, largest: Floats) -> ChoiceData:
    """Models count payoffs in hundreds, or in the like of that where the stakes are far from the usual."""
    other = (largest > 0) & ((largest < _USUAL_WINS[0]) | (largest > _USUAL_WINS[1]))
    if not other.any():
        return data
    unit = np.full(len(largest), float(IowaReader.payoff_unit))
    unit[other] = 10 ** np.round(np.log10(largest[other] / 0.75))
    units = some_of([f"{each:g}" for each in np.unique(unit[other])])
    sheet.notes.append(
        f"The stakes are not the usual ones, so models count payoffs in units of {units} in place of 100."
    )
    return replace(data, trials=data.trials.assign(payoff_unit=unit[sheet.people()]))
