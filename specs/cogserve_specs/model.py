"""What an author writes: one class that simulates, fits and serves. `docs/extending.md` shows how."""

import re
import sys
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from cogserve_specs.base import InputError
from cogserve_specs.kinds import AGENTS

if TYPE_CHECKING:
    from cogserve_specs.model_spec import ModelSpec

AXES = ("stimulus", "option")


class Offer(NamedTuple):
    """A trial before its choice, as `prefer` sees it. Options and stimuli are numbers from 0."""

    stimulus: int
    offered: Any  # an array of options; a forced choice has one
    set_size: int  # how many stimuli this block has
    observation: Any  # an array of whatever else was shown
    attributes: Any  # an array that describes the option in question


class Trial(NamedTuple):
    """A finished trial, as `learn` sees it."""

    stimulus: int
    offered: Any
    set_size: int
    observation: Any
    attributes: Any  # of the choice
    choice: int
    reward: float
    forgone: Any  # what each option would have paid, or NaN where that was not shown
    next_stimulus: int  # what the choice led to, or -1 if it led nowhere


@dataclass(frozen=True, eq=False)
class Parameter:
    """A number that differs between people. A fit looks for it between `low` and `high`."""

    low: float
    high: float
    _: KW_ONLY
    default: float | None = None
    """For a spec that leaves it out. By default the middle of the typical range."""
    doc: str = field(default="", repr=False)
    typical: tuple[float, float] | None = None
    """Where recovery studies draw true values. By default anywhere from `low` to `high`."""
    valid: tuple[float, float] | None = None
    """What a spec or a fit's own bounds may ask for. By default `low` to `high`."""
    log_beyond: float | None = None
    """A search moves by ratios where the parameter is further than this from 0, and by even steps nearer."""
    payoff_power: int = 0
    """The ranges are for payoffs of about 1, and scale with their size to this power."""

    def __post_init__(self) -> None:
        if not -1e15 <= self.low < self.high <= 1e15:
            raise mistake_here(
                f"a Parameter takes a finite low and a higher high, not {self.low} and {self.high}"
            )

    if TYPE_CHECKING:

        def __get__(self, person: object, model: type) -> float: ...


class Tracked:
    """A number that a person keeps from trial to trial, or an array with a place along each of the axes.

    An axis is `"option"`, `"stimulus"` or a length. `start` is a number, or a parameter or its name.
    """

    def __init__(self, *axes: str | int, start: float | str | Parameter = 0.0) -> None:
        self.axes, self.start = axes, start
        for axis in axes:
            if axis not in AXES and not (isinstance(axis, int) and axis > 0):
                hint = "a start value goes in start=" if isinstance(axis, int | float) else "or a length"
                raise mistake_here(f"an axis of Tracked is 'option' or 'stimulus' ({hint}), not {axis!r}")

    def __repr__(self) -> str:
        return f"Tracked{self.axes} from {self.start!r}"

    if TYPE_CHECKING:

        def __get__(self, person: object, model: type) -> Any: ...

        def __set__(self, person: object, value: Any) -> None: ...


class Model:
    """One person on one trial. Declare its `Parameter` and `Tracked` values, and write `prefer` and `learn`.

    Its kind is the class's name in snake case. Calling the class gives an agent's spec.
    """

    kind: ClassVar[str]
    compiled: ClassVar[bool] = True
    """With False the methods run as plain Python, far more slowly, so that a debugger can stop in them."""
    choice_rule: ClassVar[str] = "softmax"
    """In words, for the report."""
    spec_base: ClassVar["type[ModelSpec] | None"] = None
    """For settings that no fit estimates. The methods read the spec's `constants` as they do parameters."""

    options: ClassVar[tuple[str, ...]] = ()
    """For a model of one task: the labels that its options must have, in the order of their numbers."""
    stimuli: ClassVar[tuple[str, ...]] = ()
    """The same for its stimuli."""

    option_count: int
    stimulus_count: int

    def start(self) -> None:
        """Before a session's first trial, once everything tracked has its start value."""

    def prefer(self, trial: Offer, option: int) -> float:
        """An offered option's log-odds: choice is a softmax over them. It may change nothing."""
        raise NotImplementedError

    def learn(self, trial: Trial) -> None:
        """After the choice has been paid."""

    def learn_without_feedback(self, trial: Trial) -> None:
        """In place of `learn`, where the reward was withheld."""

    def __init_subclass__(cls) -> None:
        cls.kind = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", cls.__name__).lower()
        cls._defined_at = _place(sys._getframe(1))
        ours = AGENTS.built_in.get(cls.kind, "")
        if ours and not ours.startswith(f"{cls.__module__}:"):
            raise InputError(f"{cls._defined_at}: {cls.kind} is a built-in kind; give the class another name")
        if not ours and cls.__module__.partition(".")[0] != __package__:
            AGENTS.added[cls.kind] = cls

    def __new__(cls, **settings: Any) -> Any:
        from cogserve_specs.files import load

        return load(settings, cls.spec_class())

    @classmethod
    def spec_class(cls) -> "type[ModelSpec]":
        from cogserve_specs.model_spec import spec_class_of

        return spec_class_of(cls)

    _defined_at: ClassVar[str]


def mistake_here(why: str) -> InputError:
    """Laid at the line that called into this module."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals["__name__"] == __name__:
        frame = frame.f_back
    return InputError(f"{_place(frame)}: {why}")


def _place(frame: Any) -> str:
    return f"{frame.f_code.co_filename}, line {frame.f_lineno}"
