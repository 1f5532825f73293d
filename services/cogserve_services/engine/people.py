"""A model's people as two matrices, with a row each: what is given to them, and what they track."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cogserve_api.arrays import AnyArray, Floats, Ints
from cogserve_api.errors import ResourceExhausted
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_specs.model import Parameter
from cogserve_specs.model_code import members
from cogserve_specs.model_spec import ModelSpec

MOST_NUMBERS = 1 << 27
"""That a cohort tracks."""


class Sizes(NamedTuple):
    """The length of each named axis. Compiled code takes them as they come, and so serves any task."""

    stimulus: int
    option: int


class People(NamedTuple):
    given: Floats  # the parameters, then the spec's constants
    tracked: Floats
    sizes: Sizes
    start: Floats  # of each tracked number
    start_from: Ints  # or else the column of `given` that it starts at, where that is not -1
    spare: Floats  # the row that `learn` is changing, as it was before


class Shown(NamedTuple):
    name: str
    labels: list[Sequence[str]]  # along each axis of `places` after the first
    places: Ints  # in a row of `tracked`, for each stimulus
    is_array: bool


class Layout:
    """Where each of a model's names is in a person's rows."""

    def __init__(self, spec_class: type[ModelSpec]) -> None:
        self.given = [*spec_class.per_member, *spec_class.model_validate({}).constants(None, None, 0)]
        # Single numbers come first, so that their places do not depend on the task.
        self.tracked = dict(sorted(spec_class.tracked.items(), key=lambda pair: bool(pair[1].axes)))
        name_of: dict[Any, str] = {
            each: name for name, each in members(spec_class.model).items() if isinstance(each, Parameter)
        }
        starts = [name_of.get(each.start, each.start) for each in self.tracked.values()]
        self._start = np.array([0 if isinstance(each, str) else each for each in starts], np.float64)
        self._start_from = np.array(
            [self.given.index(each) if isinstance(each, str) else -1 for each in starts], np.int64
        )

    def shapes(self, sizes: Any) -> dict[str, tuple[int, ...]]:
        return {
            name: tuple(getattr(sizes, axis) if isinstance(axis, str) else axis for axis in each.axes)
            for name, each in self.tracked.items()
        }

    def width(self, sizes: Sizes) -> int:
        """Of a row of tracked numbers."""
        return sum(map(math.prod, self.shapes(sizes).values()))

    def views(self, rows: AnyArray, sizes: Sizes) -> dict[str, AnyArray]:
        """Each tracked value within a row, or within each of several."""
        found, first = {}, 0
        for name, shape in self.shapes(sizes).items():
            found[name] = rows[..., first : first + math.prod(shape)].reshape(rows.shape[:-1] + shape)
            first += math.prod(shape)
        return found

    def shown(self, sizes: Sizes, options: Sequence[str]) -> list[Shown]:
        """The tracked values that results show. Of those kept for each stimulus, only the trial's own."""
        places = self.views(np.arange(self.width(sizes)), sizes)
        found = []
        for name, own in places.items():
            axes = list(self.tracked[name].axes)
            if "stimulus" in axes:
                own = np.moveaxis(own, axes.index("stimulus"), 0)
                axes.remove("stimulus")
            else:
                own = np.broadcast_to(own, (sizes.stimulus, *own.shape))
            labels = [
                options if axis == "option" else list(map(str, range(length)))
                for axis, length in zip(axes, own.shape[1:], strict=True)
            ]
            if not name.startswith("_"):
                found.append(Shown(name, labels, own, bool(self.tracked[name].axes)))
        return found

    def people(
        self,
        spec: ModelSpec,
        task: TaskInfo,
        sizes: Sizes,
        parameters: Mapping[str, Floats],
        size: int,
        rows: int,
    ) -> People:
        """`size` people with `rows` rows to track in, which are yet to be started."""
        known = task.HasField("reward_low")
        lowest, highest = (task.reward_low, task.reward_high) if known else (None, None)
        values: dict[str, Any] = {**parameters, **spec.constants(lowest, highest, task.reward_unit)}
        given = np.empty((size, len(self.given)))
        for column, name in enumerate(self.given):
            given[:, column] = values[name]
        counts = [math.prod(shape) for shape in self.shapes(sizes).values()]
        if rows * sum(counts) > MOST_NUMBERS:
            raise ResourceExhausted(f"{spec.kind}: a cohort may track {MOST_NUMBERS:,} numbers in all")
        start, start_from = self._start.repeat(counts), self._start_from.repeat(counts)
        return People(given, np.empty((rows, sum(counts))), sizes, start, start_from, np.empty(sum(counts)))
