"""Showing a session's agents the demonstrations that their spec names."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from cogserve.playing.inputs import hash_files
from cogserve.playing.plan import PlayJob
from cogserve.playing.session import Session
from cogserve.priming.conventions import conventions_of
from cogserve.priming.players import notes_on_players
from cogserve.priming.reading import Reader, Recordings, file_of
from cogserve.priming.selection import Selection
from cogserve.priming.steps import RecordedSteps
from cogserve.transport.cohorts import Environment
from cogserve.transport.connections import Services
from cogserve_api.arrays import CHUNK_BYTES, pack
from cogserve_api.options import OptionTable
from cogserve_api.v1.agent_pb2 import Demonstration
from cogserve_api.v1.play_pb2 import Situation
from cogserve_specs.agents.priming import PrimedSpec

_KEPT = 4
_already_read: dict[str, tuple[Reader, Recordings]] = {}
"""A run checks its demonstrations, shows them to each cohort and reports on them. They are read once."""


def show_demonstrations(session: Session) -> None:
    job, environment = session.job, session.environment
    if not (selection := read_selection(job, environment)):
        return
    rows = max(1, CHUNK_BYTES // (36 + 16 * len(environment.task.observation)))
    options = selection.reader.options
    for number in range(len(options)):
        environment.options.copy_from(options, number)
    for members, steps in selection.lessons(job.participant, job.keys):
        for first in range(0, len(steps), rows):
            lesson = _message(steps[first : first + rows], options, selection.priming.keep_times)
            session.agents.teach(members, demonstration=lesson)


def notes_on_demonstrations(jobs: Iterable[PlayJob], services: Services) -> list[str]:
    """Check every job's demonstrations, and say how they were understood."""
    selections = filter(None, (check_demonstrations(job, services) for job in jobs))
    return list(dict.fromkeys(note for selection in selections for note in notes_on_players(selection)))


def check_demonstrations(job: PlayJob, services: Services) -> Selection | None:
    """Refuse the job's demonstrations now, if they could not prime it."""
    if not getattr(job.agent, "demonstrations", None):
        return None
    with Environment(services[job.task.service], job.task, job.keys[:1]) as environment:
        selection = read_selection(job, environment)
    assert selection
    players = len(selection.recordings.players)
    for _ in selection.lessons(job.participant[:players], job.keys[:players]):
        pass
    return selection


def read_selection(job: PlayJob, environment: Environment) -> Selection | None:
    agent, task = job.agent, environment.task
    if not isinstance(agent, PrimedSpec) or not agent.demonstrations:
        return None
    priming, files = agent.priming, [file_of(Path(path)) for path in agent.demonstrations]
    key = repr((job.task.to_wire(), files, hash_files(files), priming.columns, priming.encoding))
    if key not in _already_read:
        reader = Reader(task, conventions_of(job.task), OptionTable(task), priming.columns, priming.encoding)
        _already_read[key] = reader, reader.read(agent.demonstrations)
        for oldest in list(_already_read)[:-_KEPT]:
            del _already_read[oldest]
    return Selection(*_already_read[key], priming, agent.credit_discount(task.sequential))


def _message(steps: RecordedSteps, options: OptionTable, timed: bool) -> Demonstration:
    return Demonstration(
        before=Situation(
            observation=steps.before.tobytes(), option_sets=options.ids[steps.before_set].tobytes()
        ),
        choices=pack(steps.choice, np.int32),
        reward=pack(steps.reward, np.float64),
        ending=steps.ending.tobytes(),
        after=Situation(
            observation=steps.after.tobytes(), option_sets=options.ids[steps.after_set].tobytes()
        ),
        times=pack(steps.time, np.int32) if timed else b"",
    )
