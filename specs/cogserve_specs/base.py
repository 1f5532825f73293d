"""What all specs share."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Protocol, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationInfo,
    field_validator,
    model_validator,
)

Label = Annotated[str, Field(min_length=1, max_length=200)]
Amount = Annotated[float, Field(ge=-1e15, le=1e15)]
Probability = Annotated[float, Field(ge=0, le=1)]

SAVED_FRAME = r"DataFrame-[0-9a-f]{16}\.parquet"
"""The name of a file that stands for a DataFrame."""


class FoundPath(str):
    """The absolute path of a file that a spec names, told from other text so that runs can hash it."""


def locate(path: str, info: ValidationInfo) -> str:
    context = info.context or {}
    if context.get("served"):
        raise ValueError("servers never open files: the client reads this one and sends its content")
    located = (context.get("folder", Path()) / Path(path).expanduser()).absolute()
    if not os.path.exists(located):  # noqa: PTH110 - unlike Path.exists, it is false for an over-long name
        raise ValueError(f"there is no file {located}")
    return FoundPath(located)


UserFile = Annotated[str, Field(min_length=1, max_length=4096), AfterValidator(locate)]
"""A file that the client reads. A relative path starts from the folder of the spec file."""


def named_files(value: Any) -> Iterator[str]:
    """The files that a spec names, however deep."""
    if isinstance(value, FoundPath):
        yield value
    elif isinstance(value, BaseModel | dict):
        yield from named_files(list(dict(value).values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from named_files(item)


class InputError(Exception):
    """The user's input is wrong. The text is one sentence that names the cause."""

    def __str__(self) -> str:
        return re.sub(rf"(?<!\S)\S*{SAVED_FRAME}", "the DataFrame", super().__str__())


class Trait(Enum):
    """What a task can provide and an agent can require. Each value completes "this agent needs ..."."""

    FIXED_ACTIONS = "one fixed list of options"
    TWO_ACTIONS = "exactly two options"
    INDEPENDENT_TRIALS = "trials that each pay at once, with nothing to observe"
    DISCRETE_TRIALS = "separate choices, each about one of a list of stimuli or none"
    MODEL = "a task whose states and their successors can be listed"
    TRUTH_TABLE = "a truth table to learn"


class Spec(BaseModel):
    """The docstring under a field is its entry in the JSON Schema and in the reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: Any) -> Any:
        from cogserve_specs.docstrings import field_docstrings

        schema, docstrings = handler(core_schema), field_docstrings(cls)
        for name, field in handler.resolve_ref_schema(schema)["properties"].items():
            if name in docstrings:
                field["description"] = docstrings[name]
        return schema

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_not_one(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and "bool" not in str(cls.model_fields[str(info.field_name)].annotation):
            raise ValueError(f"cannot be {str(value).lower()}")
        return value


class ServedSpec(Spec):
    """The spec of something that a service runs."""

    kind: str

    service: ClassVar[str]
    """The service that runs it: the KIND of `cogserve serve` and `--connect`."""
    implementation: ClassVar[str]
    """The `module:Class` of its `Task` or `Learner`. Only that service imports it."""
    extra: ClassVar[tuple[str, str] | None] = None
    """The optional extra that it needs, and a module that is there once the extra is installed."""
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """The values that each choice of a `preset` field gives to the fields left unset."""
    client_side: ClassVar[frozenset[str]] = frozenset()
    """The fields that only the client acts on, such as files to read. They are not sent to the service."""

    @model_validator(mode="wrap")
    @classmethod
    def _apply_preset(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(given, dict) or not isinstance(given.get("preset"), str):
            return validate(given)
        spec = validate(_laid_over(cls.presets.get(given["preset"], {}), given))
        spec.model_fields_set.intersection_update(given)  # so that a sweep can swap the preset
        return spec

    def extra_needed(self) -> tuple[str, str] | None:
        """To override where that depends on its settings."""
        return self.extra

    def to_wire(self) -> str:
        return self.model_dump_json(exclude=set(self.client_side))

    def member_bytes(self) -> int:
        """About how much memory a new member takes, so that a service can refuse before it allocates."""
        return 1024

    def cohort_size(self) -> int:
        """The most members that are worth stepping together. It never affects results."""
        return 50_000


class Extent(NamedTuple):
    """How much there is to play in a task."""

    cases: int = 0
    steps: int = 1  # the fewest in an episode


class TaskSpec(ServedSpec):
    service = "environment"

    file_reader: ClassVar[str]
    """For a task that can name a file: the `module:function` from the spec to the fields that it holds."""
    reader: ClassVar[str] = "cogserve.data.task_reader:TaskReader"
    """The `module:Class` that reads recordings of it, and knows the unit of its payoffs."""
    checks: ClassVar[str] = "cogserve.tasks.bandit.checks:BanditChecks"
    """The `module:Class` that plays a recording again, and says what a fitted model must get right."""
    usual_models: ClassVar[tuple[str | Mapping[str, Any], ...]] = (
        "wsls",
        "q_learning",
        "pvl_delta",
        "pvl_decay",
        "vpp",
        "orl",
        "ibl_softmax",
    )
    """What a fit compares unless it is told."""

    def provides(self) -> set[Trait]:
        return set()

    def labels(self) -> list[str] | None:
        """Of its one list of options, if the spec can tell."""
        return None

    def stimulus_labels(self) -> list[str] | None:
        """Of its stimuli, if the spec can tell."""
        return [] if Trait.INDEPENDENT_TRIALS in self.provides() else None

    def has_trials(self) -> bool:
        return not self.provides().isdisjoint({Trait.INDEPENDENT_TRIALS, Trait.DISCRETE_TRIALS})

    def extent(self) -> Extent:
        """As far as the spec can tell, so that an overlong run is refused before any service starts."""
        return Extent()


class TaskFacts(Protocol):
    """The parts of a task's `TaskInfo` that an agent's defaults can depend on."""

    @property
    def sequential(self) -> bool: ...
    @property
    def observation(self) -> Iterable[Any]: ...
    @property
    def attributes(self) -> Iterable[Any]: ...
    @property
    def actions(self) -> Sized: ...
    @property
    def cases(self) -> int: ...
    @property
    def max_steps(self) -> int: ...
    @property
    def reward_low(self) -> float: ...
    @property
    def reward_high(self) -> float: ...
    @property
    def reward_unit(self) -> float: ...
    def HasField(self, field: Any, /) -> bool: ...


def reward_range(task: TaskFacts) -> tuple[float, float] | None:
    stated = task.HasField("reward_low") and task.HasField("reward_high")
    return (task.reward_low, task.reward_high) if stated else None


class AgentSpec(ServedSpec):
    per_member: ClassVar[tuple[str, ...]] = ()
    """The numeric fields in which the members of one cohort may differ."""
    grid: ClassVar[Mapping[str, Sequence[Any]]] = {}
    """For one without a likelihood: the settings to choose among when it is scored against people."""

    def scoring_work(self, trials: Any, options: int, draws: int) -> Any:
        """Roughly the most nanoseconds that one replay takes, for a number of trials or an array of them."""
        return 30_000 * draws * trials

    def requires(self) -> set[Trait]:
        return set()

    def on_task(self, task: TaskFacts) -> Self:
        """The spec, with the form that the agent takes on this task written out."""
        return self

    def usual_on(self, task: TaskFacts) -> dict[str, Any]:
        """What fields come to on this task if they are left open, where that is known before play."""
        return {}

    def ignores(self, feature: str) -> bool:
        """Whether it is blind to a feature of the observation."""
        return Trait.INDEPENDENT_TRIALS in self.requires()

    def objection(self, task: TaskSpec) -> str | None:
        """Why this agent cannot play the task, if it cannot."""
        provided = task.provides() | ({Trait.DISCRETE_TRIALS} if task.has_trials() else set())
        missing = sorted(trait.value for trait in self.requires() - provided)
        return f"it needs {' and '.join(missing)}" if missing else None


def _laid_over(under: Any, given: Any) -> Any:
    if not (isinstance(under, Mapping) and isinstance(given, Mapping)):
        return given
    return {**under, **{key: _laid_over(under.get(key), value) for key, value in given.items()}}
