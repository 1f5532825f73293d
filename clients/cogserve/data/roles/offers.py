"""The options that each trial offered, where the file says."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cogserve.data.cells import is_blank, name_key, readings
from cogserve.data.coded import variety
from cogserve.data.codes import MOST_OPTIONS, Options, in_order, may_be_an_option, may_mean_missed, plain
from cogserve.data.reading import read_table
from cogserve.data.sheet import Sheet, option
from cogserve.data.table import check_size
from cogserve.wording import some_of
from cogserve_api.arrays import Bools, Floats, Ints

_LEFT = re.compile(r"left|lft|(?<![a-z])l(?![a-z])")
_NUMBERED = re.compile(r"(?<!\d)1$")
_SECOND = {"left": "right", "lft": "rgt", "l": "r", "1": "2"}
_THINGS = re.compile(r"stim|im[ag]|pic|sym|opt|offer|shape|card|fract|item|colou?r|bandit|arm|cue|face")
_AMOUNTS = re.compile(r"prob|val|(?<!i)mag|rew|pay|mean|amount|point|out|pos|time|onset|\.")


class OptionSet(NamedTuple):
    labels: list[str]
    attributes: Mapping[str, Floats] = {}


class Offers:
    """What each trial offered. This class is for a file that does not say, and its subclasses read one.

    The methods speak of the rows that the sheet has when they are called.
    """

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.labels: list[str] = []
        self.by_side = False  # whether choices named a place among the offers

    def open(self, options: Options) -> Bools | None:
        return None

    def places(self, options: Options) -> Ints | None:
        """For each trial and column of offers, a position in the labels, or -1."""
        return None

    def attributes(self, options: Options) -> dict[str, Floats]:
        return {}


class _Listed(Offers):
    """One column of JSON lists, or of names in `option_sets.parquet`, as in a run's trial table."""

    def __init__(self, sheet: Sheet, column: str) -> None:
        super().__init__(sheet)
        self.column, cells = column, sheet.table.coded(column)
        self.sets = {cell: found for cell in cells.values if (found := listed_set(cell))}
        if any(cell.startswith("set-") for cell in cells.values):
            for source in {origin.source for origin in sheet.table.origins}:
                self.sets |= named_sets(Path(source))
        expected = "a JSON list of labels"
        sheet.table.require(cells.where(lambda cell: not cell or cell in self.sets), column, expected)
        lists = [self.sets[cell].labels for cell in cells.values if cell]
        every = {label for labels in lists for label in labels}
        self.labels = next((labels for labels in lists if len(labels) == len(every)), in_order(every))

    def open(self, options: Options) -> Bools:
        return self._spread(options, None) > 0

    def attributes(self, options: Options) -> dict[str, Floats]:
        names = dict.fromkeys(name for each in self.sets.values() for name in each.attributes)
        return {name: self._spread(options, name) for name in names}

    def _spread(self, options: Options, attribute: str | None) -> Floats:
        cells = self.sheet.table.coded(self.column)
        place = {label: number for number, label in enumerate(options.labels)}
        table = np.zeros((len(cells.values), len(place) + 1), np.float64 if attribute else np.int8)
        for row, cell in zip(table, cells.values, strict=True):
            labels, attributes = self.sets.get(cell) or OptionSet([])
            places = [place.get(options.label_of(label) or "", -1) for label in labels]
            row[places or slice(None)] = attributes.get(attribute, 0) if attribute else 1
        return np.asarray(table[:, :-1][cells.codes])


class _InColumns(Offers):
    """A column for each place, such as left and right, which names the option there."""

    def __init__(self, sheet: Sheet, columns: list[str], spellings: Sequence[str]) -> None:
        super().__init__(sheet)
        self.columns = columns
        named = {plain(cell): cell for column in columns for cell in sheet.table.coded(column).values}
        self.labels = in_order(cell for cell in named.values() if not is_blank(cell))
        if len(self.labels) > MOST_OPTIONS:
            raise sheet.refusal(f"{'+'.join(columns)} name over {MOST_OPTIONS:,} options", "use fewer")
        self.by_side = "side" in sheet.named or not _names_an_offer(sheet, columns)
        if self.by_side:
            self._read_sides(spellings)
        elif self.labels == _sides(self.labels, columns):
            self._rule_out_sides()

    def open(self, options: Options) -> Bools:
        is_open = np.zeros((len(self.sheet), len(options.labels) + 1), np.bool_)
        np.put_along_axis(is_open, self.places(options), True, axis=1)
        return is_open[:, :-1]

    def places(self, options: Options) -> Ints:
        table = self.sheet.table
        places = [options.positions(table.coded(column)) for column in self.columns]
        for column, place in zip(self.columns, places, strict=True):
            table.require((place >= 0) | ~table.filled(column), column, options.expected)
        return np.column_stack(places)

    def _rule_out_sides(self) -> None:
        """Options that are called 0 and 1, say, are spelled like sides. That matters once they move."""
        sheet, columns, choice = self.sheet, self.columns, self.sheet.used["choice"]
        if [sheet.table.coded(column).values for column in columns] == [[label] for label in self.labels]:
            return
        as_sides = "--columns " + shlex.quote(f"offered={'+'.join(columns)},side={choice}")
        if "choice" not in sheet.named:
            raise sheet.refusal(
                f"a {choice} of {self.labels[0]} could name that option, or the one in {columns[0]}",
                f"give {option('choice', choice)} if it names the option, or {as_sides} if it names the side",
            )
        sheet.notes.append(f"A choice is read as an option, and not as its side; {as_sides} says otherwise.")

    def _read_sides(self, spellings: Sequence[str]) -> None:
        """Put the option in place of its side."""
        sheet, choice = self.sheet, self.sheet.found.coded("choice")
        sides = list(spellings) or _sides(choice.values, self.columns)
        if len(sides) != len(self.columns):
            found = some_of([code for code in choice.values if not is_blank(code)], 6)
            problem = f"the choices ({found}) are not among the options in {' and '.join(self.columns)}"
            raise sheet.refusal(problem, "if they are sides, list their codes in that order with --options")
        side = Options.listed(sides).positions(choice)
        chosen = choice.map(lambda code: "missed" if may_mean_missed(code) else code)
        for place, column in enumerate(self.columns):
            chosen = chosen.filled_by(side == place, sheet.table.coded(column))
        sheet.put("choice", chosen)
        meanings = ", ".join(
            f"{code} is the one in {column}" for code, column in zip(sides, self.columns, strict=True)
        )
        sheet.notes.append(f"A choice names a side, and the option is what stood there: {meanings}.")


def read_offers(sheet: Sheet, spellings: Sequence[str], by_name: bool) -> Offers:
    """`spellings` are those that the user listed: of the options or, if choices name sides, of those."""
    if "offered" in sheet.named:
        columns = sheet.listed("offered")
    elif sheet.is_own:
        columns = ["options"] if sheet.table.mostly("options", _is_set) else []
    else:
        columns = _found_by_name(sheet, spellings) if by_name else []
    if not columns:
        return Offers(sheet)
    sheet.use("offered", *columns)
    if not (sheet.is_own or "offered" in sheet.named):
        sheet.notes.append(f"Only the options in {' and '.join(columns)} are on offer on each trial.")
    offers = _Listed(sheet, columns[0]) if len(columns) == 1 else _InColumns(sheet, columns, spellings)
    check_size(sheet.table.source, len(sheet), len(offers.labels))
    return offers


def listed_set(cell: str) -> OptionSet | None:
    try:
        labels = json.loads(cell)
    except (ValueError, RecursionError):
        return None
    are_labels = isinstance(labels, list) and all(isinstance(label, str | int) for label in labels)
    return OptionSet(list(map(str, labels))) if are_labels and 0 < len(labels) == len(set(labels)) else None


def named_sets(trials: Path) -> dict[str, OptionSet]:
    """Long lists, and options with attributes, are kept in a table beside the trials."""
    table = read_table(trials.with_name("option_sets.parquet"))
    names, labels = table.coded("options"), table.text("choice")
    others = [column for column in table.columns if column not in ("options", "choice")]
    attributes = {column: np.nan_to_num(table.numbers(column, blanks=True)) for column in others}
    by_set = np.split(np.argsort(names.codes, kind="stable"), np.bincount(names.codes).cumsum()[:-1])
    return {
        name: OptionSet(
            labels[rows].tolist(), {column: values[rows] for column, values in attributes.items()}
        )
        for name, rows in zip(names.values, by_set, strict=True)
    }


def _is_set(cell: str) -> bool:
    return cell.startswith(("[", "set-"))


def _found_by_name(sheet: Sheet, spellings: Sequence[str]) -> list[str]:
    """Such as `stim_left` and `stim_right`, or `option1` and `option2`, if what they show changes."""
    codes = sheet.found.coded("choice").values
    for columns in _pairs(sheet, _NUMBERED):
        if _names_an_offer(sheet, columns) and not sheet.table.find(columns[0][:-1] + "3"):
            return columns
    for columns in _pairs(sheet, _LEFT):
        if _names_an_offer(sheet, columns) or _side_words(codes, columns):
            return columns
        sides = shlex.quote(",".join(spellings or in_order(filter(may_be_an_option, codes))[:2]))
        raise sheet.refusal(
            f"{' and '.join(columns)} change from trial to trial, so a choice may name a side",
            f"give {option('offered', *columns)} --options={sides} with the left one's code first, or "
            "--columns offered= to take the choices as they are",
        )
    return []


def _pairs(sheet: Sheet, first: re.Pattern[str]) -> Iterator[list[str]]:
    """Columns of things, and not of amounts, whose headers differ only in a word for their place."""
    keyed = {re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column).lower(): column for column in sheet.table.columns}
    for key, one in keyed.items():
        other, rest = keyed.get(first.sub(lambda place: _SECOND[place[0]], key), one), first.sub("", key)
        if other == one or {one, other} & sheet.taken or _AMOUNTS.search(rest):
            continue
        if _THINGS.search(name_key(rest)) or not name_key(rest):
            shown = sheet.table.coded(one)
            are_names = not any(readings(cell).get(".", 0) % 1 for cell in shown.values[:MOST_OPTIONS])
            if (
                are_names
                and len(shown.values) < MOST_OPTIONS
                and variety(sheet.people(), shown.codes).max() > 1
            ):
                yield [one, other]


def _names_an_offer(sheet: Sheet, columns: list[str]) -> bool:
    """Whether nearly all choices do, so that the rest are faults."""
    choice = sheet.found.coded("choice").map(plain)
    code_of = {code: number for number, code in enumerate(choice.values)}
    offered = [
        sheet.table.coded(column).each(lambda cell: code_of.get(plain(cell), -1), np.int64)
        for column in columns
    ]
    among = (np.array(offered) == choice.codes).any(axis=0)
    return bool(among.sum() >= 0.9 * (among | ~choice.where(may_mean_missed)).sum())


def _sides(codes: list[str], columns: list[str]) -> list[str]:
    """The code of each place, if the codes say: left and right, or numbers in order."""
    numbers = {code for code in codes if code.isdecimal() and may_be_an_option(code)}
    first = int(str(len(columns)) in numbers)
    in_turn = [str(number) for number in range(first, first + len(columns))]
    return _side_words(codes, columns) or (in_turn if numbers and numbers <= {"0", *in_turn} else [])


def _side_words(codes: list[str], columns: list[str]) -> list[str]:
    def spelling(side: str) -> str:
        spelled = re.compile(rf"(arrow|key)?({side}|{side[0]})(arrow|key|side|button)?")
        return next((code for code in codes if spelled.fullmatch(name_key(code))), side)

    sides = [spelling(side) for side in ("left", "middle", "right") if side != "middle" or len(columns) == 3]
    if not all(code in sides or may_mean_missed(code) for code in codes) or set(sides).isdisjoint(codes):
        return []
    return sides[::-1] if "right" in columns[0].lower() else sides
