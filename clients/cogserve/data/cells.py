"""What the text in a cell means: a name, a label, a number in any common spelling, or nothing."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

BLANKS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "#null!", "none", "undefined", "[]", "-", ".")
"""Lower-case spellings of a missing value."""

TRUTH_WORDS = dict.fromkeys(("true", "t", "yes"), True) | dict.fromkeys(("false", "f", "no"), False)
FLAGS = TRUTH_WORDS | {"1": True, "0": False}

TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average)\b", re.IGNORECASE)
"""What people call the row that they add below a table."""

_SPELLING = {
    ".": re.compile(r"[-+]?(([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE),
    ",": re.compile(r"[-+]?(([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d*)?|,\d+)(e[-+]?\d+)?", re.IGNORECASE),
}
_DECORATION = re.compile(r"[\s'\u2019$€£¥]")
_NEGATIVE = re.compile(r"\((.*)\)|(.*)-|[\u2212\u2013](.*)")
_AS_A_FLOAT = re.compile(r"-?(0|[1-9][0-9]{0,14})([.,]0+|\.[0-9]+[eE][-+][0-9]{2,3})")
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,](?!000)\d{3}")


@lru_cache(maxsize=50_000)
def name_key(name: str) -> str:
    """The same for `Net Reward ($)`, `netReward` and `net_reward`."""
    plain = unicodedata.normalize("NFKC", name[:300]).casefold()
    return re.sub(r"[\W_]", "", re.sub(r"(?<=.)(\(.*\)|\[.*\])\s*$", "", plain))


def is_blank(cell: str) -> bool:
    return cell.lower() in BLANKS


def as_labels(cells: list[str]) -> list[str]:
    """With `1.0` as `1`, unless ids such as `1.001` show that `1.000` is a thousand.

    Cells that differ only in how their characters are encoded take the first one's spelling.
    """
    if not all(map(str.isascii, cells)):
        first: dict[str, str] = {}
        cells = [first.setdefault(unicodedata.normalize("NFKC", cell), cell) for cell in cells]
    floats = [cell for cell in cells if _AS_A_FLOAT.fullmatch(cell)]
    if floats and any(map(_GROUPED.fullmatch, cells)):
        floats = [cell for cell in floats if not cell.endswith((".000", ",000"))]
    numbers = {cell: float(cell.replace(",", ".")) for cell in floats}
    whole = {cell: str(int(value)) for cell, value in numbers.items() if abs(value) < 1e15 and not value % 1}
    return [whole.get(cell, cell) for cell in cells] if whole else cells


def readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that makes it a number."""
    plain = _DECORATION.sub("", unicodedata.normalize("NFKC", cell)) if len(cell) < 400 else ""
    if negative := _NEGATIVE.fullmatch(plain):
        plain = "-" + "".join(negative.groups(""))
    return {
        mark: float(plain.replace("," if mark == "." else ".", "").replace(",", "."))
        for mark, spelling in _SPELLING.items()
        if spelling.fullmatch(plain)
    }


def decimal_mark(cells: Collection[str]) -> str | None:
    """The decimal mark that a column's cells prove, if they prove one."""
    for cell in cells:
        if len(values := readings(cell)) == 1:
            return next(iter(values))
    # Nobody writes 1.250 for one and a quarter beside a bare 50, so that mark groups thousands.
    if any(re.fullmatch(r"\D*\d+\D*", cell) for cell in cells):
        for cell in cells:
            if grouped := re.search(r"([.,])\d\d0\D*$", cell):
                return "," if grouped[1] == "." else "."
    return None


def as_text(cell: object) -> str:
    """Of a value that a file stored with its type."""
    if isinstance(cell, float):
        return "" if cell != cell else str(int(cell)) if cell.is_integer() else str(cell)
    return "" if cell is None else str(cell)
