"""All that the page is told of a task. Whatever is not picked out here stays on the server."""

from collections.abc import Mapping, Sequence
from typing import Any

from cogserve.browser.people import Row, has_ended
from cogserve_api.arrays import Floats
from cogserve_api.features import SET_SIZE, STIMULUS
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_specs.base import TaskSpec
from cogserve_specs.tasks.balls import BallsSpec
from cogserve_specs.tasks.bandit import BanditSpec
from cogserve_specs.tasks.boolean import BooleanSpec
from cogserve_specs.tasks.go_nogo import GoNoGoSpec

_SEEN_OUTCOMES = ("win", "loss", "tilt")


class ShownTask:
    def __init__(self, spec: TaskSpec, task: TaskInfo) -> None:
        self.spec, self.task = spec, task
        self.is_real_time = bool(task.observation) and all(each.continuous for each in task.observation)
        is_numbered = isinstance(spec, BanditSpec) and bool(spec.set_sizes)
        self.pictured = (spec.stimulus_labels() or []) if is_numbered or isinstance(spec, GoNoGoSpec) else []
        """The stimuli that people meet as pictures, since their names are bare numbers or the answer."""
        self._after = [
            *(name for name in _SEEN_OUTCOMES if name in task.outcomes),
            *(f"payoff_{label}" for label in task.actions if task.forgone),
            *(f"final_{feature.name}" for feature in task.observation),
        ]

    def describe(self) -> dict[str, Any]:
        """What it takes to explain the task and to draw it."""
        spec, task = self.spec, self.task
        facts: dict[str, Any] = {"kind": spec.kind, "actions": list(task.actions), "maxSteps": task.max_steps}
        if self.is_real_time:
            facts["reach"] = {feature.name: feature.high for feature in task.observation}
        if isinstance(spec, BallsSpec):
            facts |= {"balls": spec.balls, "guessing": spec.guessing}
        if isinstance(spec, BooleanSpec):
            facts |= {"inputs": spec.truth_table().inputs, "outputs": len(spec.truth_table().outputs)}
        if isinstance(spec, BanditSpec):
            facts |= _bandit_design(spec) | {"forgone": task.forgone, "withheld": task.withheld}
        return facts

    def view(
        self, seen: Mapping[str, Any], labels: Sequence[str], attributes: Floats, pictures: Mapping[str, int]
    ) -> dict[str, Any]:
        """Before a choice. `seen` holds the observation, as a row of the trial table does."""
        names = [feature.name for feature in self.task.observation if feature.name != SET_SIZE]
        view: dict[str, Any] = {"observation": {name: seen[name] for name in names}}
        if pictures:
            view["picture"] = pictures[view["observation"].pop(STIMULUS)]
        if self.task.actions:  # otherwise the options are thousands of weighings, which the page composes
            described = [feature.name for feature in self.task.attributes]
            view["options"] = list(labels)
            view["attributes"] = [dict(zip(described, row, strict=True)) for row in attributes.tolist()]
        return view

    def outcome(self, row: Row) -> dict[str, Any]:
        """After a choice."""
        names = ["choice", "truncated", *(["reward", *self._after] if self.shows_reward(row) else [])]
        return {"ended": has_ended(row)} | {name: row[name] for name in names if row.get(name) is not None}

    def shows_reward(self, row: Row) -> bool:
        return not self.task.withheld or bool(row["feedback"])


def _bandit_design(spec: BanditSpec) -> dict[str, Any]:
    if schedule := spec.schedule:
        sizes = set(map(sum, schedule.offered or ()))
        has_stimuli, has_subsets = bool(schedule.stimulus), bool(sizes - {1, len(schedule.options)})
        is_steady = not (has_stimuli or schedule.offered or schedule.observation or schedule.attributes)
        facts = {"blocks": 1, "forced": 1 in sizes, "lengthVaries": len(set(schedule.spans())) > 1}
    else:
        has_stimuli = bool(spec.stimuli or spec.set_sizes)
        has_subsets = bool(spec.offered) or any(len(own) < len(spec.labels()) for own in spec.slots())
        is_steady = not (has_stimuli or has_subsets or spec.forced)
        facts = {"blocks": len(spec.block_sizes()), "forced": spec.forced > 0, "lengthVaries": False}
    return facts | {"stimuli": has_stimuli, "subsets": has_subsets, "steady": is_steady}
