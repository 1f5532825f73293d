from typing import Annotated, Literal

from pydantic import Field, field_validator

from cogserve_specs.base import Label, TaskSpec, Trait


class GymnasiumSpec(TaskSpec):
    """Any registered Gymnasium environment with discrete actions."""

    kind: Literal["gymnasium"] = "gymnasium"
    id: Label = "CartPole-v1"
    """Its name in Gymnasium's registry."""
    max_steps: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """An episode is cut short after this many steps. By default the environment's own limit, or 1,000."""
    settings: dict[
        Label, bool | Annotated[int, Field(ge=-10_000, le=10_000)] | Annotated[float, Field(ge=-1e4, le=1e4)]
    ] = {}
    """Numbers and truth values for its constructor. Text is refused, since it could be a path."""

    implementation = "cogserve_services.environment.gymnasium:GymnasiumTask"
    extra = ("gym", "gymnasium")

    @field_validator("id")
    @classmethod
    def _names_no_module(cls, name: str) -> str:
        if ":" in name:
            raise ValueError(
                "an id cannot name a module to import; list it in the service's COGSERVE_GYM_MODULES"
            )
        return name

    def provides(self) -> set[Trait]:
        return {Trait.FIXED_ACTIONS}

    def member_bytes(self) -> int:
        return 200_000

    def cohort_size(self) -> int:
        return 256
