"""Putting names, counts and sentences together for a reader."""

from collections.abc import Sequence

_MOST_NAMED, _NAMES_WIDTH = 4, 80


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def sentences(*parts: str) -> str:
    """One after another, without those that are empty."""
    return " ".join(filter(None, parts))


def some_of(names: list[str], most: int = 12) -> str:
    """For a message or a note: the first few, and the number of any others."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def listed(names: Sequence[str], joint: str = "and") -> str:
    """The same for a report's prose, as in `a, b and c`. Fewer are named where names are long."""
    named = max(1, min(_MOST_NAMED, _NAMES_WIDTH // len(names[0])))
    if len(names) > named + 1:
        names = [*names[:named], f"{len(names) - named:,} others"]
    if len(names) == 1:
        return names[0]
    if any("," in name for name in names):
        return f"{'; '.join(names[:-1])}; {joint} {names[-1]}"
    return f"{', '.join(names[:-1])} {joint} {names[-1]}"
