"""Recorded choices, fits to them, and recovery studies."""

import math
from collections.abc import Mapping
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    ModelWrapValidatorHandler,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from cogserve_specs.agents.fittable import FittableSpec, Range
from cogserve_specs.base import AgentSpec, Amount, InputError, Label, Spec, TaskSpec, UserFile, named_files
from cogserve_specs.complaints import Located, complain
from cogserve_specs.data_spec import NO_TRIALS, DataSpec, is_spec, task_played_in
from cogserve_specs.experiment import AnyTask
from cogserve_specs.files import Source, load
from cogserve_specs.frames import is_frame
from cogserve_specs.hierarchical import HierarchicalFit, HierarchicalRecovery, ParameterPrior
from cogserve_specs.kinds import AGENTS, TASKS
from cogserve_specs.model import Model
from cogserve_specs.model_spec import ModelSpec

_MOST_GRID_POINTS = 64
CHANCE, OBSERVED = "chance", "data"
_OUR_NAMES = (CHANCE, OBSERVED, "criterion", "true_model")  # they stand beside the models' in the results


class Candidate(Spec):
    """A model to fit. Its kind alone will do."""

    kind: Label
    """The kind of agent."""
    name: Label | None = None
    """What results call it, to tell two variants of one kind apart."""
    fixed: dict[Label, JsonValue] = {}
    """Settings of the agent. A parameter that is set here is not estimated, and all of them may be."""
    bounds: dict[Label, tuple[Amount, Amount]] = {}
    """Where to look for a parameter, in place of the model's own range."""
    priors: dict[Label, ParameterPrior] = {}
    """For a hierarchical fit, by parameter."""
    grid: dict[Label, Annotated[list[JsonValue], Field(min_length=1)]] | None = None
    """For a learner without a likelihood: the values of its settings to choose among, in place of its own."""
    digest: str | None = None
    """Of the code of a model of your own. It is filled in for you."""

    @model_validator(mode="before")
    @classmethod
    def _is_for_this_version(cls, given: Any) -> Any:
        if isinstance(given, type) and issubclass(given, Model):
            given = {"kind": given.kind}
        if not isinstance(given, dict):
            return given
        if isinstance(kind := given.get("kind"), type) and issubclass(kind, Model):
            given = given | {"kind": kind.kind}
        spec_class = AGENTS.spec_class(given["kind"]) if isinstance(given.get("kind"), str) else None
        return spec_class.with_digest(given) if spec_class and issubclass(spec_class, ModelSpec) else given

    @property
    def title(self) -> str:
        return self.name or self.kind

    def agent(self, **parameters: float) -> FittableSpec:
        agent = self._agent(parameters)
        assert isinstance(agent, FittableSpec)
        return agent

    def any_agent(self, **settings: Any) -> AgentSpec:
        """Of a model that may have no likelihood."""
        return self._agent(settings)

    def needs_training(self) -> bool:
        return bool(getattr(AGENTS.spec_class(self.kind), "is_trained_across_people", False))

    def has_likelihood(self) -> bool:
        """As it stands, for any values of its parameters."""
        return issubclass(AGENTS.spec_class(self.kind), FittableSpec) and not self.needs_training()

    def grid_points(self) -> list[dict[str, Any]]:
        own = {name: values for name, values in self.any_agent().grid.items() if name not in self.fixed}
        grid = own if self.grid is None else self.grid
        return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]

    def _agent(self, parameters: Mapping[str, Any], context: Any = None) -> AgentSpec:
        fields = {
            **self.fixed,
            **parameters,
            **self.model_dump(include={"kind", "digest"}, exclude_none=True),
        }
        return AGENTS.spec_class(self.kind).model_validate(fields, context=context)

    def ranges(self, payoff_size: float = 1) -> dict[str, Range]:
        """Of the parameters that are estimated."""
        ranges = {}
        for name, own in self.agent().free.items() if self.has_likelihood() else ():
            if name not in self.fixed:
                scaled = own.scaled(payoff_size)
                ranges[name] = scaled.within(*self.bounds[name]) if name in self.bounds else scaled
        return ranges

    @model_validator(mode="after")
    def _can_be_fitted(self, info: ValidationInfo) -> Self:
        agent = self._try("fixed", {}, info.context)
        unusable = agent.client_side | ({"network"} if self.needs_training() else set())
        if given := sorted(unusable & self.fixed.keys()):
            raise Located("fixed", given[0], why="a fit cannot use this")
        nested = {name for name, value in self.fixed.items() if isinstance(value, dict)}
        self.fixed.update(agent.model_dump(mode="json", include=nested, exclude_unset=True))  # files as found
        for field, named in (("bounds", self.bounds), ("priors", self.priors)):
            if unknown := [name for name in named if name not in self.ranges()]:
                raise Located(field, unknown[0], why=f"the free parameters are {', '.join(self.ranges())}")
        for name, (low, high) in self.bounds.items():
            if low >= high:
                raise Located("bounds", name, why="the first must be below the second")
        if self.grid and isinstance(agent, FittableSpec):
            raise Located("grid", why=f"{self.kind} has a likelihood, so its parameters are estimated")
        if math.prod(map(len, (self.grid or {}).values())) > _MOST_GRID_POINTS:
            raise Located("grid", why=f"it may have {_MOST_GRID_POINTS} combinations")
        for settings in self.grid_points():
            self._try("grid", settings)
        self._try("bounds", {name: span.low for name, span in self.ranges().items()})
        self._try("bounds", {name: span.high for name, span in self.ranges().items()})
        return self

    def _try(self, field: str, parameters: Mapping[str, Any], context: Any = None) -> AgentSpec:
        try:
            return self._agent(parameters, context)
        except ValidationError as error:
            complaint = complain(error, AGENTS.spec_class(self.kind), {**self.fixed, **parameters})
            raise Located(field, *complaint.path, why=complaint.why) from None


def _from_kinds(given: Any) -> Any:
    kinds = given.split(",") if isinstance(given, str) else [given] if isinstance(given, type) else given
    if not isinstance(kinds, list | tuple):
        return given
    return [{"kind": each.strip().lower()} if isinstance(each, str) else each for each in kinds]


def _named_once(models: list[Candidate]) -> list[Candidate]:
    titles = [model.title for model in models]
    if ours := [title for title in titles if title in _OUR_NAMES]:
        raise ValueError(f"the results use the name {ours[0]!r} for something else; give the model another")
    if twice := [title for title in titles if titles.count(title) > 1]:
        raise ValueError(f"two models would be called {twice[0]!r}; give each its own 'name'")
    return models


class Estimation(Spec):
    """What fits and recovery studies share."""

    seed: int = Field(default=1, ge=0, lt=2**63)
    """Fixes all randomness."""
    models: Annotated[
        list[Candidate],
        Field(min_length=1, max_length=50),
        BeforeValidator(_from_kinds),
        AfterValidator(_named_once),
    ] = []
    """The models to compare. By default those that are usual for the task."""
    effort: float = Field(default=1, ge=0.1, le=20)
    """Multiplies the number of places that the search starts from."""
    draws: int = Field(default=256, ge=16, le=8192)
    """Simulated decisions for each trial, where a likelihood is simulated."""

    def model_files(self) -> list[str]:
        """Those that its models name."""
        return list(named_files([model.any_agent() for model in self.models]))

    @model_validator(mode="wrap")
    @classmethod
    def _with_usual_models(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(given, dict) or "models" in given:
            return validate(given)
        task = given.get("task")
        kind = task.get("kind") if isinstance(task, dict) else getattr(task, "kind", task)
        known = isinstance(kind, str) and kind in TASKS.names()
        models = [*(TASKS.spec_class(str(kind)) if known else TaskSpec).usual_models]
        if given.get("new_people"):
            models += ["value_habit_curiosity", *(["neural"] if find_spec("torch") else [])]
        spec = validate(given | {"models": models})
        spec.model_fields_set.discard("models")  # so that they follow any settings laid over this spec
        return spec


class Fit(HierarchicalFit, Estimation, DataSpec):
    """Models fitted to recorded choices, compared and checked."""

    name: Label = "Model comparison"
    """The title of the report."""
    pooled: bool = False
    """Whether everybody shares one set of parameters."""
    held_out: float = Field(default=0.25, ge=0, le=0.9)
    """A second fit leaves out this last share of each person's trials, and is scored on them. 0 skips it."""
    new_people: bool = False
    """Whether to score each model by how well it predicts people whom it has never seen."""
    folds: int = Field(default=5, ge=2, le=20)
    """The parts into which people are divided for that."""
    copies: int = Field(default=32, ge=4, le=1024)
    """Of a learner without a likelihood, whose votes give its probabilities."""

    @model_validator(mode="after")
    def _is_of_one_sort(self) -> Self:
        _check_sort(self, ("pooled", "held_out", "effort"), self.new_people)
        if self.hierarchical and not any(model.has_likelihood() for model in self.models):
            raise Located("models", why="a hierarchical fit needs one with parameters, such as q_learning")
        if self.people and not (self.between or self.covariates):
            raise Located("people", why="say which of its columns to use, with 'between' or 'covariates'")
        return self


class Recovery(HierarchicalRecovery, Estimation):
    """Each model plays with known parameters, and then every model is fitted to its choices."""

    name: Label = "Recovery study"
    """The title of the report."""
    task: Annotated[AnyTask, BeforeValidator(lambda task: {"kind": task} if isinstance(task, str) else task)]
    """What the simulated participants play: a task that can be fitted, or just its kind."""
    participants: int = Field(default=50, ge=3, le=100_000)
    """Simulated participants for each model."""
    parameters: UserFile | None = None
    """A `fits.csv` whose rows are drawn as true values, or for hierarchical studies a `population.csv`. By
    default they are drawn from typical ranges."""

    @model_validator(mode="after")
    def _is_of_one_sort(self) -> Self:
        _check_sort(self, ("effort",))
        free = list(dict.fromkeys(name for model in self.models for name in model.ranges()))
        if unknown := [name for name in self.difference if name not in free]:
            raise Located("difference", unknown[0], why=f"the free parameters are {', '.join(free)}")
        return self

    @model_validator(mode="after")
    def _has_choices(self) -> Self:
        if not self.task.has_trials():
            raise Located("task", why=NO_TRIALS.format(self.task.kind))
        return self


def _check_sort(spec: Fit | Recovery, of_searches: tuple[str, ...], new_people: bool = False) -> None:
    """A setting that would have no effect is refused."""
    for name in of_searches:
        is_set = getattr(spec, name) not in (0, type(spec).model_fields[name].default)
        if is_set and (spec.hierarchical or new_people):
            raise Located(name, why="it is for maximum likelihood, and this fit is hierarchical")
    for place, model in enumerate(spec.models):
        if not (new_people or model.has_likelihood()):
            why = f"{model.kind} cannot be fitted to one person; `fit --new-people` scores it across people"
            raise Located("models", str(place), "kind", why=why)
    if not spec.hierarchical and any(model.priors for model in spec.models):
        raise Located("models", why="priors are for hierarchical fits; set 'hierarchical: true'")


Study = TypeVar("Study", bound=Estimation)


def load_with(source: Source, study: type[Study], settings: Mapping[str, Any]) -> Study:
    """A spec, overridden by the settings that are not None. A file that is no spec is its `data`."""
    given = {name: value for name, value in settings.items() if value is not None}
    if study is Fit and is_frame(source):
        source = {"data": source}
    if study is Fit and isinstance(source, str | Path) and not is_spec(Path(source)):
        source = {"data": str(source)}
    if study is Fit and isinstance(source, Mapping) and "task" not in (fields := {**source, **given}):
        if not (task := task_played_in(str(fields.get("data")))):
            raise InputError("say what was played, with --task bandit, iowa, two_step or go_nogo")
        given["task"] = task
    if not isinstance(source, Mapping):
        spec = load(source, study)
        source = {name: getattr(spec, name) for name in spec.model_fields_set}
    return load({**source, **given}, study)
