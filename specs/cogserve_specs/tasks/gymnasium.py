import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator

from cogserve_specs.base import Label, TaskSpec, Trait
from cogserve_specs.complaints import Located

LARGEST_NUMBER, LONGEST_LIST = 10_000, 100
"""A setting may be a size, and a server must not be made to allocate without bound."""


def _harmless(setting: Any) -> Any:
    for value in setting if isinstance(setting, list) and len(setting) <= LONGEST_LIST else [setting]:
        is_word = isinstance(value, str) and re.fullmatch(r"[\w-]{1,100}", value, re.ASCII)
        if not (is_word or (isinstance(value, int | float) and abs(value) <= LARGEST_NUMBER)):
            raise ValueError(
                f"must be true, false, a number within {LARGEST_NUMBER:,} of 0, a word of letters, digits, "
                f"'_' and '-', or a list of up to {LONGEST_LIST} of those"
            )
    return setting


Setting = Annotated[Any, AfterValidator(_harmless)]


class GymnasiumSpec(TaskSpec):
    """Any registered Gymnasium environment with discrete actions."""

    kind: Literal["gymnasium"] = "gymnasium"
    id: Label = "CartPole-v1"
    """Its name in Gymnasium's registry."""
    max_steps: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """An episode is cut short after this many steps. By default the environment's own limit, or 1,000."""
    settings: dict[Label, Setting] = {}
    """For its constructor: numbers, truth values, words such as `8x8`, and lists of them. A word has only
    letters, digits, `_` and `-`, so that it cannot be a path or an address."""
    allow_unrepeatable: bool = False
    """Whether to accept an environment that does not follow its seed. Its runs differ, and cannot resume."""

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

    @field_validator("settings")
    @classmethod
    def _draws_nothing(cls, settings: dict[str, Setting]) -> dict[str, Setting]:
        if "render_mode" in settings:
            raise Located("render_mode", why="a served environment is never drawn")
        return settings

    def provides(self) -> set[Trait]:
        return {Trait.FIXED_ACTIONS}

    def member_bytes(self) -> int:
        return 200_000

    def cohort_size(self) -> int:
        return 256
