import math
from itertools import compress
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cogserve_specs.base import Amount, Extent, Label, Probability, Spec, TaskSpec, Trait


class Arm(Spec):
    """One option: either `outcomes`, or a Gaussian `mean` and `sd`."""

    outcomes: Annotated[list[Amount], Field(min_length=1, max_length=1000)] | None = None
    """What the option can pay."""
    probabilities: list[Probability] | None = None
    """The chance of each outcome. They are equally likely if this is left out."""
    mean: Amount | None = None
    """The mean of a Gaussian payoff."""
    sd: float = Field(default=0, ge=0, le=1e15)
    """The standard deviation of Gaussian noise around the mean, or around each outcome."""

    @model_validator(mode="after")
    def _is_one_distribution(self) -> Self:
        if (self.outcomes is None) == (self.mean is None):
            raise ValueError("give either 'outcomes' or 'mean'")
        if self.probabilities is not None:
            if len(self.probabilities) != len(self.outcomes or []):
                raise ValueError("give one probability for each outcome")
            if not math.isclose(sum(self.probabilities), 1, abs_tol=1e-6):
                raise ValueError(f"the probabilities add up to {sum(self.probabilities):g}, not 1")
        return self

    def lottery(self) -> tuple[list[float], list[float]]:
        """The payoffs that can occur, before noise, and their probabilities."""
        payoffs = self.outcomes or [self.mean or 0.0]
        chances = self.probabilities or [1 / len(payoffs)] * len(payoffs)
        return list(compress(payoffs, chances)), [chance for chance in chances if chance]


class BanditSpec(TaskSpec):
    """Repeated choice among options with fixed payoff distributions."""

    kind: Literal["bandit"] = "bandit"
    trials: int = Field(default=100, ge=1, le=10_000_000)
    """Choices in an episode."""
    options: dict[Label, Arm] = Field(
        default={"safe": {"outcomes": [3]}, "risky": {"outcomes": [4, 0], "probabilities": [0.8, 0.2]}},
        validate_default=True,
        min_length=1,
        max_length=1000,
    )
    """The options, by label."""
    forgone: bool = False
    """Whether agents also see what the other options would have paid."""

    implementation = "cogserve_services.environment.bandit:Bandit"

    def provides(self) -> set[Trait]:
        pair = {Trait.TWO_ACTIONS} if len(self.options) == 2 else set()
        return {Trait.FIXED_ACTIONS, Trait.INDEPENDENT_TRIALS} | pair

    def extent(self) -> Extent:
        return Extent(steps=self.trials)

    def member_bytes(self) -> int:
        return 64 + 16 * len(self.options)

    def cohort_size(self) -> int:
        return min(super().cohort_size(), 500_000 // len(self.options))
