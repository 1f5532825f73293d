"""A job's two cohorts, open on their services."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from cogserve.playing.plan import PlayJob
from cogserve.transport.cohorts import Agents, Environment, OpenCohort
from cogserve.transport.connections import Services


@dataclass(frozen=True)
class Session:
    job: PlayJob
    environment: Environment
    agents: Agents


@contextmanager
def open_session(job: PlayJob, services: Services, name: str | None = None) -> Iterator[Session]:
    """With a name, it takes over from whatever an interrupted attempt left under that name."""
    tasks, learners = services[job.task.service], services[job.agent.service]
    task_id, agent_id = name and f"{name}-task", name and f"{name}-agent"
    if name:
        OpenCohort(tasks, task_id).close()
        OpenCohort(learners, agent_id).close()
    with (
        Environment(tasks, job.task, job.keys, task_id) as environment,
        Agents(learners, job.agent, job.keys, environment, job.parameters, agent_id) as agents,
    ):
        yield Session(job, environment, agents)
