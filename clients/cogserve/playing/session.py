"""A job's two cohorts, open on their services."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from cogserve.playing.plan import Job
from cogserve.transport.cohorts import Agents, Cohort, Environment
from cogserve.transport.connections import Services


@dataclass(frozen=True)
class Session:
    job: Job
    environment: Environment
    agents: Agents


@contextmanager
def open_session(job: Job, services: Services, name: str | None = None) -> Iterator[Session]:
    """With a name, it takes over from whatever an interrupted attempt left under that name."""
    tasks, learners = services[job.task.service], services[job.agent.service]
    task_id, agent_id = name and f"{name}-task", name and f"{name}-agent"
    if name:
        Cohort(tasks, task_id).close()
        Cohort(learners, agent_id).close()
    with (
        Environment(tasks, job.task, job.keys, task_id) as environment,
        Agents(learners, job.agent, job.keys, environment, job.parameters, agent_id) as agents,
    ):
        yield Session(job, environment, agents)
