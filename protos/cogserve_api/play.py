"""What tasks and agents say to each other, as arrays with a row for each of `members`.

`play.proto` describes the fields. In one process these pass as they are, and `play_messages` packs them for a
socket. Nobody writes into one that they were given.
"""

from typing import NamedTuple

from cogserve_api.arrays import Bools, Endings, Floats, Ints


class View(NamedTuple):
    """What members see: a `Situation` message."""

    members: Ints
    observation: Floats
    option_set: Ints  # numbers in the holder's `OptionTable`


class Feedback(NamedTuple):
    members: Ints
    reward: Floats
    ending: Endings
    final: View | None = None  # of those whose episode ended, if any did
    outcomes: Floats | None = None
    bonus: Floats | None = None
    forgone: Floats | None = None
    withheld: Bools | None = None


Answer = tuple[Feedback, View, Floats | None]
"""A task's answer to choices: the feedback, what comes next, and the measures of the episodes that ended."""

Reply = tuple[Ints, Floats | None]
"""Agents' reply to that: their next choices, and their own measures where episodes ended."""
