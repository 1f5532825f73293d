"""A study in which people play in a browser."""

import itertools
import json
import math
from collections.abc import Mapping, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, JsonValue, ValidationInfo, field_validator, model_validator

from cogserve_specs.base import InputError, Label, Spec, TaskSpec
from cogserve_specs.complaints import Located
from cogserve_specs.dotted_paths import changed
from cogserve_specs.experiment import AnyTask, Experiment
from cogserve_specs.files import Source, content_of, load
from cogserve_specs.tasks.balls import MOST_BALLS_WITH_REDUNDANCY, BallsSpec

PLAYABLE = ("balls", "bandit", "boolean", "cartpole", "go_nogo", "iowa", "two_step")
MOST_CONDITIONS = 100

Text = Annotated[str, Field(max_length=10_000)]


class Variation(Spec):
    """How one condition of a study differs from the rest of its spec."""

    task: dict[str, JsonValue] = {}
    """Fields of the task that differ."""
    instructions: Text | None = None
    """Its own instructions."""


@dataclass(frozen=True)
class StudyCondition:
    """All that differs between the people of a study."""

    number: int
    name: str
    task: TaskSpec
    instructions: str | None


class RecordingSpec(Spec):
    """What people play under `cogserve record`. An experiment spec serves too, its `episodes` as `test`."""

    name: Label | None = None
    """The page's title."""
    seed: int = Field(default=1, ge=0, lt=2**63)
    """With a participant's code, it fixes the draws. Online, each has a secret seed unless this is given."""
    task: AnyTask
    """Any built-in task but `gymnasium`. Cart-pole gains the action `none`, for no key held."""
    conditions: Annotated[
        dict[Annotated[str, Field(min_length=1)], Variation], Field(max_length=MOST_CONDITIONS)
    ] = {}
    """The conditions by name. Each participant is assigned to one, in balance."""
    sweep: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = {}
    """In place of `conditions`: values for fields such as `task.forgone`. Each combination is a condition."""
    practice: Annotated[int, Field(ge=0, le=1000)] | None = None
    """Practice episodes: by default ten of cart-pole, and none of the others."""
    test: Annotated[int, Field(ge=1, le=10_000)] | None = None
    """Test episodes: by default one, or on `balls`, `boolean` and `two_step` one epoch."""
    speed: float = Field(default=0.5, ge=0.1, le=2)
    """Cart-pole's speed at the start, as a share of real time."""
    adjustable_speed: bool = True
    """Whether the player may change the speed between episodes. Each row records it."""
    feedback_seconds: float = Field(default=1, ge=0, le=60)
    """How long an outcome stays, where the next trial will take its place."""
    response_seconds: float = Field(default=1.5, ge=0.1, le=60)
    """How long a stimulus of `go_nogo` is shown. No press in that time is `no_go`."""
    instructions: Text | None = None
    """Plain text in place of the task's standard instructions."""
    consent: Annotated[str, Field(min_length=1, max_length=50_000)] | None = None
    """Plain text that people must agree to. Nothing is stored of those who don't."""
    id_parameter: Annotated[str, Field(pattern=r"^[\w.-]{1,100}$")] = "participant"
    """The parameter of the study's link that holds the participant's code, such as `PROLIFIC_PID`."""
    completion_code: Label | None = None
    """Shown to those who finish. Online, each has a code of their own unless this or a link is given."""
    completion_link: Annotated[str, Field(max_length=2000)] | None = None
    """Where those who finish go next. `{id}` stands for the participant's code."""

    _cells: list[StudyCondition]

    @field_validator("conditions", mode="before")
    @classmethod
    def _a_bare_name_differs_in_nothing(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: {} if each is None else each for name, each in given.items()}

    @field_validator("completion_link")
    @classmethod
    def _leads_to_the_web(cls, link: str | None) -> str | None:
        if link is not None and not link.startswith(("https://", "http://")):
            raise ValueError("it must start with https:// or http://")
        return link

    @model_validator(mode="after")
    def _can_be_played(self, info: ValidationInfo) -> Self:
        if self.conditions and self.sweep:
            raise Located("sweep", why="give either 'conditions' or 'sweep'")
        self._cells = self._named(info.context) if self.conditions else self._swept(info.context)
        for cell in self._cells:
            _check_playable(cell.task)
        return self

    @property
    def cells(self) -> list[StudyCondition]:
        """Its conditions in full. There is always at least one."""
        return self._cells

    def phases(self, cases: int = 0) -> dict[str, int]:
        """The episodes of each, on a task with this many cases."""
        usual = 10 if self.task.kind == "cartpole" else 0
        return {
            "practice": usual if self.practice is None else self.practice,
            "test": self.test or cases or 1,
        }

    def _named(self, context: Any) -> list[StudyCondition]:
        cells = []
        for number, (name, own) in enumerate(self.conditions.items(), 1):
            task = changed(self.task, own.task, (f"conditions.{name}", "task"), context)
            cells.append(StudyCondition(number, name, task, own.instructions or self.instructions))
        return cells

    def _swept(self, context: Any) -> list[StudyCondition]:
        for path in self.sweep:
            if not path.startswith("task."):
                raise Located("sweep", path, why="for people, a swept field starts with 'task.'")
        if (count := math.prod(map(len, self.sweep.values()))) > MOST_CONDITIONS:
            raise Located("sweep", why=f"{count:,} conditions are over the limit of {MOST_CONDITIONS}")
        cells = []
        for number, values in enumerate(itertools.product(*self.sweep.values()), 1):
            fields = {
                path.removeprefix("task."): value for path, value in zip(self.sweep, values, strict=True)
            }
            task = changed(self.task, fields, ("sweep", "task"), context) if fields else self.task
            cells.append(StudyCondition(number, name_of_sweep(fields), task, self.instructions))
        if len({cell.name for cell in cells}) < len(cells):
            raise Located("sweep", why="two of its conditions are the same")
        return cells


def name_of_sweep(values: Mapping[str, Any]) -> str:
    """Such as `forgone=true, trials=50`."""
    return ", ".join(
        f"{path.partition('.')[2] if path.startswith(('task.', 'agent.')) else path}="
        + (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for path, value in values.items()
    )


def _check_playable(task: TaskSpec) -> None:
    if task.kind not in PLAYABLE:
        raise Located("task", "kind", why=f"people can play only {', '.join(PLAYABLE)}; others need an agent")
    if isinstance(task, BallsSpec):
        if task.balls > MOST_BALLS_WITH_REDUNDANCY:
            raise Located("task", "balls", why=f"people can play with at most {MOST_BALLS_WITH_REDUNDANCY}")
        if not task.redundant_weighings:
            raise Located("task", "redundant_weighings", why="people may load the pans in any way")
        if task.labelling_errors:
            raise Located("task", "labelling_errors", why="the page labels the balls, and makes no errors")


def is_recording(keys: Set[str]) -> bool:
    """Whether a spec with these keys is meant for people, and not for agents."""
    fields, in_experiments = RecordingSpec.model_fields.keys(), Experiment.model_fields.keys()
    return keys <= fields or not keys.isdisjoint(fields - in_experiments)


def load_recording(source: Source) -> RecordingSpec:
    if is_recording(content_of(source).keys()):
        return load(source, RecordingSpec)
    folder = Path(source).parent if isinstance(source, str | Path) else Path()  # where swept files are
    return load(_for_people(load(source, Experiment)), RecordingSpec, folder)


def left_out(source: Source) -> list[str]:
    """The keys of an experiment spec that concern only its agents."""
    content, used = content_of(source), {*RecordingSpec.model_fields, "episodes", "epochs"}
    swept = [f"sweep.{path}" for path in content.get("sweep", ()) if not path.startswith("task.")]
    return [key for key in content if key not in used] + swept


def _for_people(experiment: Experiment) -> dict[str, Any]:
    """People play the experiment's tasks for as long as its agents do, or not at all."""
    if unusable := [name for name in ("phases", "stop") if getattr(experiment, name)]:
        raise InputError(
            f"{unusable[0]}: people play only the 'practice' and 'test' episodes of a recording spec"
        )
    shared = experiment.model_fields_set & RecordingSpec.model_fields.keys()
    return {name: getattr(experiment, name) for name in shared} | {
        "sweep": {path: values for path, values in experiment.sweep.items() if path.startswith("task.")},
        "test": _episodes(experiment),
    }


def _episodes(experiment: Experiment) -> int | None:
    if experiment.episodes or (experiment.epochs or 1) == 1:
        return experiment.episodes
    tasks = [condition.task for condition in experiment.conditions]
    lengths = {experiment.length(task.extent().cases) for task in tasks}
    is_unread = any(getattr(task, field) for task in tasks for field in task.client_side)
    if len(lengths) > 1 or (is_unread and experiment.task.kind in ("boolean", "two_step")):
        raise InputError("epochs: their length depends on a file or a condition, so give 'episodes'")
    return lengths.pop()
