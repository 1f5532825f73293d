"""An experiment: who plays what, for how long, and under which conditions."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    JsonValue,
    SerializeAsAny,
    ValidationError,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from cogserve_specs.base import AgentSpec, Label, Spec, TaskSpec, named_files
from cogserve_specs.complaints import Located, complain
from cogserve_specs.dotted_paths import changed, holder, look_up
from cogserve_specs.frames import with_text_changed
from cogserve_specs.kinds import AGENTS, TASKS
from cogserve_specs.phases import Phase, Schedule

MOST_CONDITIONS = 10_000
MOST_PARTICIPANTS = 2_000_000
MOST_STEPS = 10**11

AnyTask = Annotated[SerializeAsAny[TaskSpec], BeforeValidator(TASKS.validate)]
AnyAgent = Annotated[SerializeAsAny[AgentSpec], BeforeValidator(AGENTS.validate)]


class OneTask(Spec):
    """A task on its own, as services are sent one."""

    task: AnyTask


class OneAgent(Spec):
    """An agent on its own."""

    agent: AnyAgent


class Spread(Spec):
    """How a parameter differs between participants. Give one of the fields."""

    uniform: tuple[float, float] | None = None
    """Drawn evenly between two bounds."""
    log_uniform: tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]] | None = None
    """Drawn evenly on a log scale between two bounds."""
    values: Annotated[list[float], Field(min_length=1)] | None = None
    """A value for each participant. A plain list means this."""

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, given: Any) -> Any:
        return {"values": given} if isinstance(given, list) else given

    @model_validator(mode="after")
    def _is_one_spread(self) -> Self:
        if [self.uniform, self.log_uniform, self.values].count(None) != 2:
            raise ValueError("give one of 'uniform', 'log_uniform' and 'values'")
        return self

    def extremes(self) -> tuple[float, float]:
        numbers = self.uniform or self.log_uniform or self.values or ()
        return min(numbers), max(numbers)


@dataclass(frozen=True)
class Condition:
    """One cell of an experiment's design."""

    number: int
    agent_name: str
    swept: Mapping[str, Any]
    task: TaskSpec
    agent: AgentSpec
    phase_tasks: Mapping[str, TaskSpec]  # by name, for the phases that change the task

    def task_in(self, phase: Phase) -> TaskSpec:
        return self.phase_tasks.get(phase.name, self.task)


class Experiment(Schedule):
    """Who plays what. Without `phases`, the top-level length and rules make one phase called `main`."""

    name: Label = "experiment"
    """The title of the report."""
    seed: int = Field(default=1, ge=0, lt=2**63)
    """Fixes all randomness."""
    participants: int = Field(default=100, ge=1, le=MOST_PARTICIPANTS)
    """Simulated participants in each condition."""
    phases: Annotated[list[Phase], Field(min_length=1, max_length=100)] | None = None
    """Stages played in order, such as training and then a test."""
    task: AnyTask
    """What they play."""
    agent: AnyAgent | None = None
    """Who plays."""
    agents: Annotated[dict[Label, AnyAgent], Field(min_length=1, max_length=50)] | None = None
    """Several agents to compare on the same seeds: by name, or as a list to name them by kind."""
    sweep: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = {}
    """Values to try for fields such as `agent.decay` or `task.trials`. Each combination is a condition."""
    per_participant: dict[str, Spread] = {}
    """Numeric fields of the agent, such as `agent.decay`, that differ between participants."""
    save_trials: bool = True
    """Whether to write `trials.parquet`, which has a row for every step."""
    save_episodes: bool = True
    """Whether to write `episodes.parquet`. Tests between epochs and participants' means are always kept."""

    _conditions: list[Condition]

    @field_validator("agents", mode="before")
    @classmethod
    def _name_by_kind(cls, given: Any) -> Any:
        if not isinstance(given, list):
            return given
        kinds = [str(agent.get("kind")) if isinstance(agent, dict) else "agent" for agent in given]
        repeated = {kind for kind, count in Counter(kinds).items() if count > 1}
        names = [f"{kind}_{place}" if kind in repeated else kind for place, kind in enumerate(kinds, 1)]
        return dict(zip(names, given, strict=True))

    @field_serializer("sweep")
    def _with_files_as_found(self, sweep: dict[str, list[JsonValue]]) -> dict[str, list[JsonValue]]:
        """A stored spec is loaded again from another folder, where a relative path would lead astray."""
        found = {path: list(values) for path, values in sweep.items()}
        places = itertools.product(*(range(len(values)) for values in sweep.values()))
        for condition, cell in zip(self.conditions, places, strict=False):
            for (path, value), place in zip(condition.swept.items(), cell, strict=True):
                if any(named_files(value)):
                    found[path][place] = with_text_changed(value, str)
        return found

    @model_validator(mode="after")
    def _holds_together(self, info: ValidationInfo) -> Self:
        if (self.agent is None) == (self.agents is None):
            raise ValueError("give either 'agent' or 'agents'")
        if self.phases and (self.episodes or self.epochs or self.evaluate or self.stop):
            raise Located("phases", why="with phases, the length, 'evaluate' and 'stop' go inside each one")
        if len({phase.name for phase in self.stages}) < len(self.stages):
            raise Located("phases", why="each phase needs a name of its own")
        count = len(self.players) * math.prod(map(len, self.sweep.values()))
        if count > MOST_CONDITIONS:
            raise Located("sweep", why=f"{count:,} conditions are over the limit of {MOST_CONDITIONS:,}")
        if count * self.participants > MOST_PARTICIPANTS:
            why = (
                f"{count * self.participants:,} in all conditions are over the limit of {MOST_PARTICIPANTS:,}"
            )
            raise Located("participants", why=why)
        self._check_agents_stay_apart()
        cells = itertools.product(self.players, itertools.product(*self.sweep.values()))
        self._conditions = [
            self._condition(number, *cell, info.context) for number, cell in enumerate(cells, 1)
        ]
        for condition in self.conditions:
            self._check_spreads(condition.agent)
            for task in (condition.task, *condition.phase_tasks.values()):
                if objection := condition.agent.objection(task):
                    why = f"{condition.agent.kind} cannot play this {task.kind} task: {objection}"
                    raise Located("agents" if self.agents else "agent", why=why)
        stages = self.stages
        steps = sum(phase.steps(each.task_in(phase).extent()) for each in self.conditions for phase in stages)
        if objection := too_long(self.participants * steps):
            raise ValueError(objection)
        return self

    @property
    def players(self) -> Mapping[str, AgentSpec]:
        return {self.agent.kind: self.agent} if self.agent else self.agents or {}

    @property
    def stages(self) -> list[Phase]:
        return self.phases or [
            Phase(name="main", **{name: getattr(self, name) for name in Schedule.model_fields})
        ]

    @property
    def conditions(self) -> list[Condition]:
        return self._conditions

    def files(self) -> list[str]:
        """Those that its tasks and agents name."""
        return list(named_files([[each.task, each.phase_tasks, each.agent] for each in self.conditions]))

    def _condition(self, number: int, agent_name: str, values: tuple[Any, ...], context: Any) -> Condition:
        parts: dict[str, Any] = {"task": self.task, "agent": self.players[agent_name]}
        changes: dict[str, dict[str, Any]] = {}
        for path, value in zip(self.sweep, values, strict=True):
            part, _, field = path.partition(".")
            if part not in parts or not field:
                raise Located("sweep", path, why="a swept field starts with 'task.' or 'agent.'")
            changes.setdefault(part, {})[field] = value
        for part, fields in changes.items():
            parts[part] = changed(parts[part], fields, ("sweep", part), context)
        dumped = {part: parts[part].model_dump(mode="json") for part in changes}
        # Read back from the validated specs, so that 1 and 1.0 are one condition with one random key.
        swept = {path: holder(dumped, path)[path.rpartition(".")[2]] for path in self.sweep}
        if files := {file: file for path in swept for file in named_files(look_up(parts, path)[0])}:
            swept = with_text_changed(swept, lambda text: files.get(text, text))  # marked as files again
        phase_tasks = {
            phase.name: self._task_of(phase, place, parts["task"], context)
            for place, phase in enumerate(self.phases or [])
            if phase.task
        }
        return Condition(number, agent_name, swept, parts["task"], parts["agent"], phase_tasks)

    def _task_of(self, phase: Phase, place: int, usual: TaskSpec, context: Any) -> TaskSpec:
        is_new = phase.task.get("kind", usual.kind) != usual.kind
        given = {"task": ({} if is_new else usual.model_dump(mode="json", exclude_unset=True)) | phase.task}
        try:
            task = OneTask.model_validate(given, context=context).task
        except ValidationError as error:
            complaint = complain(error, OneTask, given)
            raise Located("phases", str(place), *complaint.path, why=complaint.why) from None
        # Files are stored as they were found, for a run that is loaded from another folder.
        for field in task.client_side & phase.task.keys():
            phase.task[field] = getattr(task, field)
        return task

    def _check_agents_stay_apart(self) -> None:
        """A sweep or a spread gives every agent the same values, and would wipe out a difference unseen."""
        agents = [{"agent": agent} for agent in self.players.values()]
        for section in ("sweep", "per_participant"):
            for path in getattr(self, section):
                values, given = zip(*(look_up(agent, path) for agent in agents), strict=True)
                if any(given) and values.count(values[0]) < len(values):
                    why = "the agents are told apart by this field, which would overwrite their values"
                    raise Located(section, path, why=why)

    def _check_spreads(self, agent: AgentSpec) -> None:
        for path, spread in self.per_participant.items():
            allowed = [f"agent.{field}" for field in agent.per_member]
            if path not in allowed:
                why = f"the fields of {agent.kind} that may differ are: {', '.join(allowed) or 'none'}"
                raise Located("per_participant", path, why=why)
            if path in self.sweep:
                raise Located("per_participant", path, why="this field is also swept")
            if spread.values and len(spread.values) != self.participants:
                why = f"{len(spread.values)} values were given for {self.participants} participants"
                raise Located("per_participant", path, why=why)
            for value in spread.extremes():
                changed(agent, {path.removeprefix("agent."): value}, ("per_participant", "agent"))


def too_long(steps: int) -> str | None:
    """The objection to a run of so many steps, if there is one."""
    if steps <= MOST_STEPS:
        return None
    return (
        f"conditions x participants x episodes x trials come to {steps:.3g} steps, "
        f"over the limit of {MOST_STEPS:.0e}"
    )
