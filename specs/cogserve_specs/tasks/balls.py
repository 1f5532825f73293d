from math import comb
from typing import Literal

from pydantic import Field, field_validator

from cogserve_specs.base import Extent, Probability, TaskSpec, Trait

MOST_BALLS = 42
"""Play then offers 1.2 million different weighings, and the number grows as the sixth power."""

MOST_BALLS_WITH_REDUNDANCY = 24

MOST_PAIRS = 50_000_000
"""The most state-action pairs that `Enumerate` lists."""


class BallsSpec(TaskSpec):
    """Find the one ball that is heavier or lighter than the rest, in a few uses of a balance."""

    kind: Literal["balls"] = "balls"
    balls: int = Field(default=12, ge=2)
    """How many balls there are; at most 42. Any one of them may be heavy or light."""
    weighings: int = Field(default=3, ge=1, le=100)
    """How often the balance may be used in an episode."""
    guessing: bool = False
    """Whether an episode that runs out of weighings ends in a guess (+1 or -2) or with no answer (-1)."""
    distance_reward: float = Field(default=0, ge=0, le=100)
    """Each weighing earns a bonus of minus this x log(hypotheses left) / log(cases). 0.5 works well."""
    labelling_errors: Probability = 0
    """The chance, after each weighing, of labelling the balls as if the scale had given another answer."""
    redundant_weighings: bool = True
    """Whether to offer mirror images and normal balls on both pans. Beyond 24 balls they never are."""

    implementation = "cogserve_services.environment.balls.task:Balls"

    @field_validator("balls")
    @classmethod
    def _can_be_enumerated(cls, balls: int) -> int:
        if balls > MOST_BALLS:
            raise ValueError(f"too many weighings to enumerate: the limit is {MOST_BALLS} balls")
        return balls

    def offers_redundant(self) -> bool:
        return self.redundant_weighings and self.balls <= MOST_BALLS_WITH_REDUNDANCY

    def pairs(self) -> int:
        """Over every labelling, the ways to load two equal pans: six labels in each of three containers."""
        sizes = range(1, self.balls // 2 + 1)
        return sum(comb(size + 5, 5) ** 2 * comb(self.balls - 2 * size + 5, 5) for size in sizes)

    def enumeration_objection(self) -> str | None:
        if self.pairs() <= MOST_PAIRS:
            return None
        return (
            f"{self.balls} balls have {self.pairs():,} actions to enumerate, and the limit is {MOST_PAIRS:,}"
        )

    def provides(self) -> set[Trait]:
        return {Trait.MODEL}

    def extent(self) -> Extent:
        return Extent(cases=2 * self.balls)

    def member_bytes(self) -> int:
        return 128 + 16 * self.balls
