"""What `run.json` says of the settings that agents take from their tasks, such as IBL's form."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cogserve.playing.plan import PlayJob
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_specs.experiment import Experiment


def resolved(experiment: Experiment, jobs: Sequence[PlayJob], tasks: Sequence[TaskInfo]) -> dict[str, Any]:
    """`spec` has them filled in. Where a sweep makes them differ, they go into `by_condition`."""
    task_of = {
        number: task for job, task in zip(jobs, tasks, strict=True) for number in np.unique(job.condition)
    }
    spec = experiment.model_dump(mode="json")
    by_condition: dict[str, Any] = {}
    for name in experiment.players:
        own = [each for each in experiment.conditions if each.agent_name == name]
        as_run = [each.agent.on_task(task_of[each.number]) for each in own]
        fields = set()
        for condition, agent in zip(own, as_run, strict=True):
            fields |= {field for field, value in agent if value != getattr(condition.agent, field)}
        forms = [agent.model_dump(mode="json", include=fields) for agent in as_run]
        if forms.count(forms[0]) == len(forms):
            (spec["agent"] or spec["agents"][name]).update(forms[0])
        else:
            by_condition |= {str(each.number): form for each, form in zip(own, forms, strict=True)}
    return {"spec": spec} | ({"by_condition": by_condition} if by_condition else {})
