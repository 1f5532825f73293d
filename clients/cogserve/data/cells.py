"""What the text in a cell means: a name, a number in any common spelling, or nothing."""

import re
import unicodedata
from collections.abc import Collection

BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", ".")
"""Lower-case spellings of a missing value."""

TRUTH_WORDS = dict.fromkeys(("true", "t", "yes"), True) | dict.fromkeys(("false", "f", "no"), False)

TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average)\b", re.IGNORECASE)
"""What people call the row that they add below a table."""

_SPELLING = {
    ".": re.compile(r"[-+]?(([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE),
    ",": re.compile(r"[-+]?(([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d*)?|,\d+)(e[-+]?\d+)?", re.IGNORECASE),
}
_DECORATION = re.compile(r"[\s'\u2019$€£¥]")
_NEGATIVE = re.compile(r"\((.*)\)|(.*)-|[\u2212\u2013](.*)")


def name_key(name: str) -> str:
    """The same for `Net Reward ($)`, `netReward` and `net_reward`."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]", "", re.sub(r"(?<=.)(\(.*\)|\[.*\])\s*$", "", plain))


def readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that makes it a number."""
    plain = _DECORATION.sub("", unicodedata.normalize("NFKC", cell))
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
