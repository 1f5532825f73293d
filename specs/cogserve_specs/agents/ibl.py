from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cogserve_specs.base import AgentSpec, Amount, Label, Spec
from cogserve_specs.complaints import Located

SimilarityKind = Literal["linear", "quadratic", "ratio", "ratio_squared", "equality"]


class Similarity(Spec):
    """How alike two values of one attribute are, from 0 to 1."""

    kind: SimilarityKind = "linear"
    """`linear` is 1 - |a - b| / (max - min) and `ratio` is the smaller over the larger. `quadratic` and
    `ratio_squared` are their squares, and `equality` is 1 or 0."""
    weight: float = Field(default=1, ge=0, le=1e6)
    """This attribute's share of the mismatch. Weights are not normalised."""
    min: Amount | None = None
    """Values are clamped to `min` and `max`, which default to the range that the task declares."""
    max: Amount | None = None
    """See `min`."""

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError("'min' must be below 'max'")
        return self


class Instance(Spec):
    """Something that agents remember from before the experiment, at time 0."""

    option: Label | None = None
    """The option's label, where options have no attributes."""
    attributes: dict[Label, Amount | Label] = {}
    """A value for each feature of the observation and each attribute of the option."""
    outcome: Amount
    """What it paid."""


class IblSpec(AgentSpec):
    """Instance-based learning: options are valued by blending the outcomes that memory retrieves."""

    kind: Literal["ibl"] = "ibl"
    decay: float = Field(default=0.5, ge=0, le=30)
    """How fast memories fade: d."""
    noise: float = Field(default=0.25, ge=0, le=1e6)
    """The scale of the logistic noise on activations: sigma."""
    temperature: Annotated[float, Field(gt=0, le=1e6)] | None = None
    """How evenly instances are blended: tau. The default is noise x sqrt(2)."""
    default_utility: Amount | None = None
    """The value of an option that no instance matches. By default the task's highest reward; where that is
    not known, each such option is simply tried first."""
    store_default: bool = True
    """Whether using the default utility also stores it as an instance, at time 0."""
    instances: list[Instance] = Field(default=[], max_length=100_000)
    """Prior instances."""
    similarity: dict[Label, Similarity] = {}
    """The attributes that match partially. All others must match exactly."""
    mismatch_penalty: Annotated[float, Field(ge=0, le=1e6)] | None = 1
    """How much dissimilarity costs: mu. With `null`, every attribute must match exactly."""
    base_level: Literal["exact", "approximate"] = "exact"
    """`approximate` uses only an instance's count and age, and needs a decay below 1."""

    service = "ibl"
    implementation = "cogserve_services.ibl.agent:IblAgent"
    per_member = ("decay", "noise", "temperature", "default_utility", "mismatch_penalty")

    @model_validator(mode="after")
    def _approximation_holds(self) -> Self:
        if self.base_level == "approximate" and self.decay >= 1:
            raise Located("decay", why="the approximate base level needs a decay below 1")
        return self

    def member_bytes(self) -> int:
        return 1024 + len(self.instances) * (32 + 8 * len(self.similarity))

    def cohort_size(self) -> int:
        return max(1, min(super().cohort_size(), 200_000_000 // self.member_bytes()))
