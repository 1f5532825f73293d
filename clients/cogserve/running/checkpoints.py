"""A cohort's checkpoint: its task, its agents and its place in the output, saved together."""

from pathlib import Path

import numpy as np

from cogserve.playing.session import Session
from cogserve.running.progression import Progression
from cogserve.running.recorder import Recorder, spill_of
from cogserve.storage.folders import flush, flush_folder, write_file
from cogserve_api.arrays import CHUNK_BYTES
from cogserve_api.errors import InvalidArgument
from cogserve_api.sealed import blob, nest, seal, take_nested, unseal
from cogserve_specs.base import InputError

_KEPT = 2


def save(progression: Progression, recorder: Recorder) -> None:
    session, folder = progression.session, recorder.folder
    recorder.spill()
    older = _saved(folder)
    if not older:  # the cohort's folder and its parent are new
        flush_folder(folder.parent)
        flush_folder(folder.parent.parent)
    for part in folder.glob("*.arrow"):
        if not older or spill_of(part) >= spill_of(older[-1]):
            flush(part)
    arrays = {"spills": np.array([recorder.spills]), **nest("position", progression.position())}
    for name, cohort in (("task", session.environment), ("agents", session.agents)):
        snapshot = blob(cohort.snapshot())  # in pieces, because sealing an array copies it several times
        starts = range(0, len(snapshot), CHUNK_BYTES)
        arrays |= {f"{name}/{start:012}": snapshot[start : start + CHUNK_BYTES] for start in starts}
    write_file(folder / f"checkpoint-{recorder.spills:06}", seal(arrays))
    for path in older[: 1 - _KEPT]:
        path.unlink()


def latest(session: Session, folder: Path) -> tuple[Progression, Recorder]:
    """The progression as of the folder's latest checkpoint, or from the start if it has none."""
    if not (saved := _saved(folder)):
        recorder = Recorder(session, folder, spills=0)
        return Progression(session, recorder), recorder
    try:
        arrays = unseal(saved[-1].read_bytes())
    except InvalidArgument:
        raise InputError(
            f"the checkpoint {saved[-1]} is truncated or damaged; "
            "delete it, and --resume goes on from the one before"
        ) from None
    recorder = Recorder(session, folder, int(arrays["spills"][0]))
    progression = Progression(session, recorder)
    task, agents = (
        b"".join(piece.tobytes() for _, piece in sorted(take_nested(arrays, name).items()))
        for name in ("task", "agents")
    )
    progression.resume(take_nested(arrays, "position"), task, agents)
    return progression, recorder


def _saved(folder: Path) -> list[Path]:
    return sorted(folder.glob("checkpoint-*"))
