"""One cohort played to its end, through checkpoints and the restarts of its services."""

import json
import time
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from cogserve.inspections import inspect
from cogserve.playing.plan import PlayJob
from cogserve.playing.session import Session, open_session
from cogserve.running import checkpoints
from cogserve.running.workers import report_progress
from cogserve.storage.folders import replacing
from cogserve.transport.connections import Services
from cogserve_api.errors import NotFound, Unavailable

PATIENCE_SECONDS = 60
"""How long a run waits for a service to come back."""

MOST_RESTARTS = 20
"""Of one cohort, so that a step that always kills its service ends the run."""

FINISHED = "finished.json"


@dataclass(frozen=True)
class Assignment:
    job: PlayJob
    name: str
    folder: Path
    services: Services
    checkpoint_seconds: float

    @property
    def finished(self) -> bool:
        marker = self.folder / FINISHED
        return marker.exists() and marker.stat().st_size > 0  # a power cut can leave it empty


def play(assignment: Assignment) -> dict[str, bytes]:
    """Leaves the cohort's parts in its folder, and so has no files to send back."""
    assignment.folder.mkdir(parents=True, exist_ok=True)
    restarts, last_reached = 0, time.monotonic()
    while True:
        reached = False
        try:
            with open_session(assignment.job, assignment.services, assignment.name) as session:
                reached = True
                _play_on(session, assignment)
                return {}
        except (Unavailable, NotFound):
            if reached:
                restarts, last_reached = restarts + 1, time.monotonic()
            if restarts > MOST_RESTARTS or time.monotonic() - last_reached > PATIENCE_SECONDS:
                raise
            time.sleep(0.2)


def play_elsewhere(assignment: Assignment) -> dict[str, bytes]:
    """For a worker that shares no disk with the client: returns the parts, by name."""
    with TemporaryDirectory(prefix="cogserve-") as scratch:
        folder = Path(scratch)
        play(replace(assignment, folder=folder, name=f"{assignment.name}-{folder.name}"))
        return {path.name: path.read_bytes() for path in [*folder.glob("*.arrow"), folder / FINISHED]}


def _play_on(session: Session, assignment: Assignment) -> None:
    progression, recorder = checkpoints.latest(session, assignment.folder)
    saved_at = reported_at = time.monotonic()
    for _ in progression.steps():
        now = time.monotonic()
        if now - saved_at > assignment.checkpoint_seconds:
            checkpoints.save(progression, recorder)
            saved_at = time.monotonic()
        elif recorder.full:
            recorder.spill()
        if now - reported_at > 0.25:
            report_progress(progression.share_done())
            reported_at = now
    finished = json.dumps(inspect(session))
    with replacing(assignment.folder / FINISHED, durable=False) as scratch:
        scratch.write_text(finished)
