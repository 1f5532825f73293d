"""A cohort's checkpoint: its task, its agents and its place in the output, saved together."""

from pathlib import Path

import numpy as np

from cogserve.folders import flush, write_file
from cogserve.running.recorder import Recorder
from cogserve.running.schedule import Schedule
from cogserve.running.session import Session
from cogserve_api.errors import InvalidArgument
from cogserve_api.sealed import blob, nest, seal, take_blob, take_nested, unseal
from cogserve_specs.base import InputError

_KEPT = 2


def save(schedule: Schedule, recorder: Recorder) -> None:
    session, folder = schedule.session, recorder.folder
    recorder.spill()
    older = _saved(folder)
    for part in folder.glob("*.arrow"):
        if not older or part.stem[-6:] >= older[-1].name[-6:]:
            flush(part)
    snapshots = {"task": blob(session.environment.snapshot()), "agents": blob(session.agents.snapshot())}
    arrays = {"spills": np.array([recorder.spills]), **snapshots, **nest("position", schedule.position())}
    write_file(folder / f"checkpoint-{recorder.spills:06}", seal(arrays))
    for path in older[: 1 - _KEPT]:
        path.unlink()


def latest(session: Session, folder: Path) -> tuple[Schedule, Recorder]:
    """The schedule as of the folder's latest checkpoint, or from the start if it has none."""
    if not (saved := _saved(folder)):
        recorder = Recorder(session, folder, spills=0)
        return Schedule(session, recorder), recorder
    try:
        arrays = unseal(saved[-1].read_bytes())
    except InvalidArgument:
        raise InputError(
            f"the checkpoint {saved[-1]} is truncated or damaged; "
            "delete it, and --resume goes on from the one before"
        ) from None
    session.environment.restore(take_blob(arrays, "task"))
    session.agents.restore(take_blob(arrays, "agents"))
    recorder = Recorder(session, folder, int(arrays["spills"][0]))
    schedule = Schedule(session, recorder)
    schedule.resume(take_nested(arrays, "position"))
    return schedule, recorder


def _saved(folder: Path) -> list[Path]:
    return sorted(folder.glob("checkpoint-*"))
