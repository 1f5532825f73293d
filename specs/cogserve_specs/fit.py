"""Fits to recorded choices, and recovery studies."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from cogserve_specs.agents.fittable import FittableSpec, Range
from cogserve_specs.base import Amount, Label, Spec
from cogserve_specs.kinds import AGENTS

Role: TypeAlias = Literal["participant", "session", "trial", "choice", "win", "loss", "net"]


class DataSpec(Spec):
    """Where recorded choices are, and what cannot be told from the files."""

    data: str = Field(min_length=1, max_length=4096)
    """A file, or a folder of files. In a spec file it is relative to that file."""
    task: Literal["iowa", "bandit"]
    """What was played."""
    columns: dict[Role, Label] = {}
    """The header of any column that is not found, or not found rightly, by its name."""
    options: Annotated[list[Label], Field(min_length=2, max_length=1000)] | None = None
    """How the file spells the options: all of a bandit's, or decks A to D in order."""
    where: dict[Label, Label] = {}
    """Read only the rows that have these values in these columns."""
