from typing import Literal

from pydantic import Field

from cogserve_specs.base import AgentSpec, Probability, TaskSpec


class SimulatedPlayerSpec(AgentSpec):
    """A simulated cart-pole player with a person's kinds of fault, for making demonstrations.

    Each participant draws its own traits around these values.
    """

    kind: Literal["simulated_player"] = "simulated_player"
    skill: Probability = 0.4
    """From a poor novice at 0 to a practised player at 1. Skill lessens noise, bias and lapses, shortens
    holds, and brings attention to the platform's edges."""
    lag: int = Field(default=2, ge=0, le=50)
    """Steps between an event and the response to it. Half of the players take one step more."""
    noise: float = Field(default=0.2, ge=0, le=100)
    """The standard deviation of the error in the perceived lean, in radians, at a skill of 0."""
    hold: float = Field(default=2.5, ge=1, le=1000)
    """The mean number of steps between two decisions, during which a key stays as it is, at a skill of 0."""
    bias: float = Field(default=0.03, ge=0, le=10)
    """The standard deviation, between players, of the lean that is taken for upright, at a skill of 0."""
    lapse: Probability = 0.02
    """The chance, at each decision, of freezing for ten steps or so, at a skill of 0."""
    practice: float = Field(default=3, ge=0, le=1e6)
    """The episodes it takes to close half of the gap to the player's skill. With 0 it is there at once."""

    service = "baselines"
    implementation = "cogserve_services.baselines.player:SimulatedPlayer"
    per_member = ("skill",)

    def objection(self, task: TaskSpec) -> str | None:
        return None if task.kind == "cartpole" else "it plays only cartpole"
