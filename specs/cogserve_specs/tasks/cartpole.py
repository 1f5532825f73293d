from typing import Literal

from pydantic import Field

from cogserve_specs.base import Amount, TaskSpec, Trait


class CartPoleSpec(TaskSpec):
    """Keep a pole upright on a cart, and the cart on its platform."""

    kind: Literal["cartpole"] = "cartpole"
    angle_limit: float = Field(default=30, ge=3, le=90)
    """The pole has fallen once it leans further than this, in degrees. The standard benchmark uses 12."""
    platform: float = Field(default=2.4, ge=0.1, le=1000)
    """The distance from the middle of the platform to either edge, in metres."""
    max_steps: int = Field(default=10_000, ge=1, le=10_000_000)
    """An episode is cut short after this many steps of 20 ms. The standard benchmark uses 500."""
    step_reward: Amount = 0.1
    """The reward of a step that does not end in a fall."""
    fall_reward: Amount = -5
    """The reward of the step on which the pole or the cart falls."""
    coast: bool = False
    """Whether there is a third action, `none`, which applies no force: a player holding no key."""

    implementation = "cogserve_services.environment.cartpole:CartPole"

    def provides(self) -> set[Trait]:
        return {Trait.FIXED_ACTIONS} | (set() if self.coast else {Trait.TWO_ACTIONS})

    def member_bytes(self) -> int:
        return 128
