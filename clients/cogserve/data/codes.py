"""How files spell a choice, or the lack of one."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cogserve.data.cells import BLANKS, name_key, readings
from cogserve.data.coded import Coded
from cogserve.wording import some_of
from cogserve_api.arrays import Ints

MOST_OPTIONS = 1000
EMPTY = "blank"
"""Stands for an empty cell in a list of codes."""

_NO_CHOICE = re.compile(r"timed?out|miss|missed|missing|no(response|resp|choice|answer)|too(slow|late)")


class Options(NamedTuple):
    """A task's options, and how a file spells them."""

    labels: list[str]
    label_of: Callable[[str], str | None]  # None for a code that names no option
    expected: str  # completes "expected ..." where a code names none

    @classmethod
    def listed(cls, spellings: Sequence[str], labels: Sequence[str] = ()) -> "Options":
        """Spellings match in upper or lower case, unless two of them differ only in that."""
        exact = dict(zip(spellings, labels or spellings, strict=True))
        loose = {"" if code == EMPTY else plain(code): label for code, label in exact.items()}
        loose |= dict.fromkeys(BLANKS, loose[""]) if "" in loose else {}

        def label_of(code: str) -> str | None:
            return exact.get(code) or loose.get(plain(code))

        return cls(list(exact.values()), label_of, f"one of {some_of(list(spellings))}")

    @classmethod
    def named_or_numbered(cls, labels: Sequence[str], codes: Collection[str], notes: list[str]) -> "Options":
        """If no label is a number, numbers count the options: from 0, unless only counting from 1 fits."""
        options, numbers = cls.listed(labels), [code for code in codes if code.isdecimal()]
        if not numbers or any(map(readings, labels)):
            return options
        first = int("0" not in numbers and str(len(labels)) in numbers)
        by_number = {str(number): label for number, label in enumerate(labels, first)}
        meanings = some_of([f"{number} is {label}" for number, label in by_number.items()], 4)
        notes.append(f"Choices are read by number: {meanings}.")
        return options._replace(label_of=lambda code: options.label_of(code) or by_number.get(code))

    def positions(self, cells: Coded) -> Ints:
        """Of each cell's option in `labels`, or -1."""
        position = {label: place for place, label in enumerate(self.labels)}
        return cells.each(lambda code: position.get(self.label_of(code) or "", -1), np.int64)


def plain(code: str) -> str:
    """The same for ` Risky` and `risky`, and for `2.0` and `2`."""
    return re.sub(r"(?<=\d)[.,]0+$|(?<=\w)\.$", "", unicodedata.normalize("NFKC", code).strip().casefold())


def unwrapped(code: str) -> str:
    """PsychoPy writes a key or a click as a list of one."""
    return inner[1] if (inner := re.fullmatch(r"\[u?['\"]?([^,'\"]+)['\"]?\]", code)) else code


def says_missed(code: str) -> bool:
    return bool(_NO_CHOICE.fullmatch(name_key(code)))


def may_mean_missed(code: str) -> bool:
    """Whether labs use the code for a trial without a choice."""
    return plain(code) in (*BLANKS, "0", "-1", "-9", "-99", "-999", "99", "999") or says_missed(code)


def may_be_an_option(code: str) -> bool:
    """Of the codes for a missed trial, only 0 is as often an option."""
    return code == "0" or not may_mean_missed(code)


def natural_order(label: str) -> list[tuple[int, str]]:
    """Sorts `arm 2` before `arm 10`."""
    return [(len(part) if part.isdigit() else 0, part) for part in re.split(r"(\d+)", label.casefold())]


def naturally_sorted(labels: Iterable[str]) -> list[str]:
    """Labels that differ only in case also come in a fixed order."""
    return sorted(sorted(labels), key=natural_order)


def in_order(labels: Iterable[str]) -> list[str]:
    """By value if all are numbers, and otherwise in natural order."""
    labels = naturally_sorted(labels)
    if all("." in readings(label) for label in labels):
        labels.sort(key=lambda label: readings(label)["."])
    return labels
