"""How files spell a choice, or the lack of one."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from cogserve.data.cells import BLANKS, name_key

DECKS = ("A", "B", "C", "D")

_NO_CHOICE = ("timeout", "timedout", "miss", "missed", "missing", "noresponse", "nochoice", "tooslow")
_DECK = re.compile(r"(?:deck|card|pile|stack)?([a-d0-4])(?:deck)?")


def plain(code: str) -> str:
    """The same for ` Risky` and `risky`, and for `2.0` and `2`."""
    return re.sub(r"(?<=\d)[.,]0+$|(?<=\w)\.$", "", unicodedata.normalize("NFKC", code).strip().casefold())


def says_missed(code: str) -> bool:
    return name_key(code) in _NO_CHOICE


def may_mean_missed(code: str) -> bool:
    """Whether the code stands for no choice, on a trial that paid nothing."""
    return plain(code) in (*BLANKS, "[]", "0", "-1", "-9", "-99", "-999", "99", "999")


def deck_symbol(code: str) -> str | None:
    """The letter or digit in `deck_a`, `B'` or `3.0`."""
    found = _DECK.fullmatch(re.sub(r"[\s_'\u2019\u2032\[\]]|(?<=[a-z])-", "", plain(code)))
    return found[1] if found else None


def spells_a_deck(code: str) -> bool:
    """Unlike a bare number, which any column might hold."""
    return bool(deck_symbol(code)) and not plain(code).isdigit()


def deck_labels(codes: Collection[str], first_number: int) -> dict[str, str]:
    """The deck of each code that names one."""
    decks = dict(zip("abcd", DECKS, strict=True)) | {
        str(n): deck for n, deck in enumerate(DECKS, first_number)
    }
    return {code: decks[symbol] for code in codes if (symbol := deck_symbol(code)) in decks}


def listed_labels(codes: Collection[str], listed: Sequence[str], labels: Sequence[str]) -> dict[str, str]:
    """The label of each code that is listed, in any case unless the case tells two apart."""
    exact = dict(zip(listed, labels, strict=True))
    loose = {plain(code): label for code, label in exact.items()}
    return {code: exact.get(code) or loose[plain(code)] for code in codes if plain(code) in loose}


def natural_order(label: str) -> list[tuple[int, str]]:
    """Sorts `arm 2` before `arm 10`."""
    return [(len(part) if part.isdigit() else 0, part) for part in re.split(r"(\d+)", label.casefold())]
