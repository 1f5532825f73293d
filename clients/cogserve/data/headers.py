"""The names that labs give to the columns of choice data."""

from collections.abc import Mapping
from itertools import product

from cogserve.data.cells import name_key
from cogserve.data.table import Table


def _names(stems: str, before: str = "", after: str = "") -> tuple[str, ...]:
    """Each stem, alone or with one of the words that go before it or after it."""
    words = product(stems.split(), ["", *before.split()], ["", *after.split()])
    return tuple(first + stem + last for stem, first, last in words)


_NUMBER = "number num nr no n id index idx count"
_THIS = "trial card deck values current this igt money amount amt points"
_AMOUNT = "amount amt amnt value val money points size magnitude"

NAMES: Mapping[str, tuple[str, ...]] = {
    "participant": (
        *_names("participant subject subj sub ppt person player", "", f"{_NUMBER} code privateid name"),
        *_names("pid sid ppid pp vp vpn ss userid workerid prolificpid prolificid"),
        *_names("user studentid studentname id name"),
    ),
    "group": _names("condition group study experiment"),
    "session": _names("session game problem visit", "", _NUMBER),
    "block": _names("phase trialtype episode block run", "", _NUMBER),
    "trial": (
        *_names("trial step round turn iteration", "values", _NUMBER),
        *_names("trialsthisn trials tn t"),
    ),
    "choice": (
        *_names(
            "choice deck", "deck card chosen selected picked values igt", "choice chosen selected picked name"
        ),
        *_names("deck choice", "", _NUMBER),
        *_names(
            "choices selection decision response resp action arm option chosen selected pick bandit",
            "deck card chosen",
        ),
        *_names("keyrespkeys key keypress button card clickedname"),
    ),
    "win": _names("win wins winnings won gain gains gained prize", _THIS, _AMOUNT),
    "loss": _names("loss losses lose lost penalty penalties fee punishment punish cost fine", _THIS, _AMOUNT),
    "net": (
        *_names(
            "net profit", _THIS, f"{_AMOUNT} reward outcome payoff gain win result change earnings score"
        ),
        *_names("winloss gainloss"),
    ),
    # These may mean the net payoff or, beside a loss, only the win.
    "payoff": _names(
        "reward rewards outcome outcomes payoff payout points feedback earnings", _THIS, _AMOUNT
    ),
    "total": _names(
        "total balance bank score worth", "running current cumulative net new", "money score amount after"
    ),
}
EVERY_NAME = tuple(name for names in NAMES.values() for name in names)

_ROLE_OF = {
    name: (role, rank) for role, names in NAMES.items() for rank, name in reversed(list(enumerate(names)))
}


def role_of(name: str) -> str | None:
    return _known(name)[0]


def _known(name: str) -> tuple[str | None, int]:
    """A role and a rank, for the name or for what follows a prefix such as `mouse.`."""
    return _ROLE_OF.get(name_key(name)) or _ROLE_OF.get(name_key(name.rpartition(".")[2])) or (None, 0)


def candidates(table: Table, role: str, named: Mapping[str, str]) -> list[str]:
    """The columns that could have the role, likeliest first. One that the user named has no other role."""
    if role in named:
        return [table.column(named[role])]
    taken = {table.find(name) for name in named.values()}
    found = [column for column in table.columns if role_of(column) == role and column not in taken]
    return sorted(found, key=lambda column: _known(column)[1])
