"""What every agent that learns from recorded play can be told about it."""

from typing import Annotated, Literal

from pydantic import Field

from cogserve_specs.base import AgentSpec, Label, Spec, UserFile


class Priming(Spec):
    """Which of the recorded steps each participant is shown."""

    combine: Literal["informed", "all", "share", "one", "one_informed"] = "informed"
    """`informed` keeps the steps that helped, and `all` keeps everything. `share` draws an equal share of
    each player's steps, so that the total is an average player's. `one` gives each participant all the steps
    of one player, in turn, and `one_informed` that player's steps that helped."""
    players: Annotated[list[Label], Field(min_length=1, max_length=10_000)] | None = None
    """Use only these players, named as in the `participant` column."""
    steps: int = Field(default=1000, ge=1, le=500_000)
    """The most steps that informed selection keeps. Each participant draws its own sample."""
    drop_last: int = Field(default=0, ge=0, le=10_000_000)
    """Leave out this many steps at the end of every episode that terminated."""
    mirror: bool = True
    """On a task that looks the same in a mirror, such as cart-pole, also show each step's reflection."""


class PrimedSpec(AgentSpec):
    demonstrations: list[UserFile] = Field(default=[], max_length=10_000)
    """Trial tables, or results folders, to learn from before play. The client reads them."""
    priming: Priming = Priming()
    """Which of the demonstrations' steps each participant is shown."""

    client_side = frozenset({"demonstrations", "priming"})

    def credit_discount(self, sequential: bool) -> float:
        """The discount of the returns that this agent remembers in place of rewards; 0 if it does not."""
        return 0
