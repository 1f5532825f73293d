from typing import Literal

from pydantic import Field

from cogserve_specs.base import AgentSpec, Probability, TaskSpec, Trait


class ReversalSpec(TaskSpec):
    """One of two levers pays 1 with chance 0.8, and the other with chance 0.2. Halfway, they swap."""

    kind: Literal["reversal"] = "reversal"
    trials: int = Field(default=100, ge=2, le=100_000)
    """Choices in an episode."""

    implementation = "cogserve_example.models:Reversal"

    def provides(self) -> set[Trait]:
        return {Trait.FIXED_ACTIONS, Trait.TWO_ACTIONS, Trait.INDEPENDENT_TRIALS}


class RunningMeanSpec(AgentSpec):
    """Takes the option that has paid most on average, and now and then another."""

    kind: Literal["running_mean"] = "running_mean"
    exploration: Probability = 0.1
    """The chance of a random choice."""

    service = "running_mean"
    implementation = "cogserve_example.models:RunningMean"
    per_member = ("exploration",)

    def requires(self) -> set[Trait]:
        return {Trait.FIXED_ACTIONS}
