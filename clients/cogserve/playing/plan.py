"""An experiment divided into cohorts, and the random key of each participant."""

import itertools
import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cogserve.data.similarities import with_tables_read
from cogserve.playing.inputs import with_files_read
from cogserve_api.arrays import Floats, Ints, Keys
from cogserve_api.options import digest
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_specs.base import AgentSpec, Extent, InputError, TaskSpec
from cogserve_specs.experiment import Condition, Experiment, Spread, too_long
from cogserve_specs.frames import without_folders
from cogserve_specs.phases import Phase

_USUAL_COHORT, _STEPS_TOGETHER = 10_000, 4_000_000
"""Learners grow as they play, so only a short job gets a larger cohort, and with it fewer calls."""


@dataclass(frozen=True)
class PlayJob:
    """One cohort's share of an experiment. The arrays have a value for each member."""

    task: TaskSpec
    agent: AgentSpec
    phases: Sequence[Phase]
    condition: Ints
    participant: Ints  # from 1, within the condition
    keys: Keys
    parameters: Mapping[str, Floats]  # the agent's fields that differ between members
    reported: Sequence[str]  # those of them that differ within a condition, and so go in the results
    save_trials: bool
    save_episodes: bool = True
    phase_tasks: Mapping[str, TaskSpec] = field(default_factory=dict)  # by name, where a phase changes it

    @property
    def size(self) -> int:
        return len(self.keys)

    def task_in(self, phase: Phase) -> TaskSpec:
        return self.phase_tasks.get(phase.name, self.task)

    def tasks(self) -> list[TaskSpec]:
        """Of each phase."""
        return [self.task_in(phase) for phase in self.phases] or [self.task]

    def episodes(self, task: TaskInfo) -> int:
        """The most that a member plays."""
        return sum(phase.length(task.cases) for phase in self.phases)

    def part(self, members: slice | Ints) -> "PlayJob":
        parameters = {name: values[members] for name, values in self.parameters.items()}
        arrays = {name: getattr(self, name)[members] for name in ("condition", "participant", "keys")}
        return replace(self, parameters=parameters, **arrays)


def whole_jobs(experiment: Experiment) -> list[PlayJob]:
    """A job for each set of conditions that can be one cohort, since they differ only in parameters."""

    def shared(condition: Condition) -> tuple[str, str]:
        agent = condition.agent
        numeric = {name for name in agent.per_member if getattr(agent, name) is not None}
        return condition.task.model_dump_json(), agent.model_dump_json(exclude=numeric)

    groups = defaultdict[tuple[str, str], list[Condition]](list)
    for condition in experiment.conditions:
        groups[shared(condition)].append(condition)
    return [_job(experiment, group, with_files_read(group[0].task)) for group in groups.values()]


def check_length(jobs: Sequence[PlayJob], tasks: Sequence[Extent]) -> None:
    """Only a service knows the extent of a plug-in's task, so the spec's own check may have let it pass."""
    steps = sum(
        job.size * phase.steps(task) for job, task in zip(jobs, tasks, strict=True) for phase in job.phases
    )
    if objection := too_long(steps):
        raise InputError(objection)


def cohort_sizes(jobs: Sequence[PlayJob], tasks: Sequence[TaskInfo], pieces: int) -> list[list[int]]:
    """For each job, sizes that suit its models: at least `pieces` in all, if there are members enough."""
    share = math.ceil(sum(job.size for job in jobs) / pieces)
    sizes = []
    for job, task in zip(jobs, tasks, strict=True):
        affordable = max(_USUAL_COHORT, _STEPS_TOGETHER // (job.episodes(task) * max(task.max_steps, 1)))
        largest = min(
            *(each.cohort_size() for each in job.tasks()), job.agent.cohort_size(), affordable, share
        )
        count = math.ceil(job.size / max(1, largest))
        sizes.append(np.diff(job.size * np.arange(count + 1) // count).tolist())
    return sizes


def divide(jobs: Sequence[PlayJob], sizes: Sequence[Sequence[int]]) -> list[PlayJob]:
    return [
        job.part(slice(first, end))
        for job, own in zip(jobs, sizes, strict=True)
        for first, end in itertools.pairwise([0, *itertools.accumulate(own)])
    ]


def _job(experiment: Experiment, conditions: list[Condition], task: TaskSpec) -> PlayJob:
    count, agent = experiment.participants, conditions[0].agent
    phase_tasks = {name: with_files_read(each) for name, each in conditions[0].phase_tasks.items()}
    for each in (task, *phase_tasks.values()):
        if objection := agent.objection(each):
            raise InputError(f"{agent.kind} cannot play this {each.kind} task: {objection}")
    # The agent's name is left out, so that agents that are compared meet the same draws.
    swept = (without_folders(each.swept) for each in conditions)
    seeds = [digest(json.dumps([experiment.seed, each], sort_keys=True).encode()) for each in swept]
    parameters = {
        name: np.repeat(np.array(values, np.float64), count)
        for name in agent.per_member
        if len(set(values := [getattr(each.agent, name) for each in conditions])) > 1
    }
    spreads = {path.removeprefix("agent."): spread for path, spread in experiment.per_participant.items()}
    for name, spread in spreads.items():
        parameters[name] = np.concatenate(
            [_draw(spread, [seed, digest(name.encode())], count) for seed in seeds]
        )
    return PlayJob(
        task,
        with_tables_read(agent),
        experiment.stages,
        condition=np.repeat([each.number for each in conditions], count),
        participant=np.tile(np.arange(1, count + 1), len(conditions)),
        keys=np.concatenate([np.random.Philox(key=seed).random_raw(count) for seed in seeds]),
        parameters=parameters,
        reported=list(spreads),
        save_trials=experiment.save_trials,
        save_episodes=experiment.save_episodes,
        phase_tasks=phase_tasks,
    )


def _draw(spread: Spread, seed: list[int], count: int) -> Floats:
    if spread.values:
        return np.array(spread.values)
    low, high = spread.extremes()
    unit = np.random.default_rng(seed).random(count)
    return np.clip(low * (high / low) ** unit if spread.log_uniform else low + (high - low) * unit, low, high)
