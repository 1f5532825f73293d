"""A results folder that its one writer starts, or carries on after an interruption."""

import json
import logging
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from cogserve.storage import folders
from cogserve_specs.base import InputError, Spec
from cogserve_specs.files import load
from cogserve_specs.frames import is_saved_frame, with_frames_moved, with_text_changed

UNFINISHED = "unfinished"
"""The folder of parts and checkpoints."""

_INPUTS = "inputs"  # copies of the DataFrames that were given
_BEHIND_EVERY_RESULT = ("cogserve", "numpy", "numba", "scipy")
_ADVICE = ", or --resume interrupted work"


def check_available(folder: Path, resume: bool) -> None:
    """Before slow preparations. `working_in` checks again, under its lock."""
    if not (resume and (folder / "run.json").exists()):
        folders.check_unused(folder, "" if resume else _ADVICE)


@contextmanager
def working_in(
    folder: Path,
    spec: Spec,
    described: Mapping[str, Any],
    *,
    resume: bool,
    last_file: str,
    libraries: Iterable[str] = (),
) -> Iterator[dict[str, Any]]:
    """Hold the folder, and yield its manifest. The work is finished once `last_file` is there.

    `described` goes into a new manifest, and must give the hashes of the input `files`. `libraries` are any
    further packages that the results depend on.
    """
    manifest = {
        "spec": spec.model_dump(mode="json"),
        "given": spec.model_dump(mode="json", exclude_unset=True),
        **described,
    }
    frames = [Path(path) for path in described["files"] if is_saved_frame(path)]
    if frames:
        manifest = _with_own_copies(manifest, folder)
    with folders.held(folder):
        check_available(folder, resume)
        if not (folder / "run.json").exists():
            folders.write_manifest(folder, manifest)
            for frame in frames:
                folders.make_folder(folder / _INPUTS)
                folders.write_file(folder / _INPUTS / frame.name, frame.read_bytes())
        else:
            stored = folders.read_manifest(folder)
            _check_same_work(folder, stored, manifest, spec)
            if (folder / last_file).exists() or not (upgrade := _upgrade(stored, libraries)):
                manifest = stored
            else:
                _start_over(folder, manifest, upgrade)
        yield manifest
        for leftover in folder.glob(f"{UNFINISHED}*"):
            shutil.rmtree(leftover, ignore_errors=True)


def _with_own_copies(plain: Any, folder: Path) -> Any:
    return with_frames_moved(plain, lambda path: folder.absolute() / _INPUTS / path.name)


def _check_same_work(
    folder: Path, stored: Mapping[str, Any], manifest: Mapping[str, Any], spec: Spec
) -> None:
    started_with = None
    with suppress(InputError):  # read again, so that a field added by a later release makes no difference
        started_with = load(stored.get("given") or stored.get("spec", {}), type(spec)).model_dump(mode="json")
    now = _with_own_copies(spec.model_dump(mode="json"), folder)
    if json.dumps(_in_one_spelling(started_with)) != json.dumps(_in_one_spelling(now)):
        raise InputError(f"cannot resume: the work in {folder} was started with another spec")
    if _in_one_spelling(stored["files"]) != _in_one_spelling(manifest["files"]):
        raise InputError(f"cannot resume: an input file has changed since the work in {folder} was started")


def _in_one_spelling(plain: Any) -> Any:
    """Links and `..` lead to one folder in many ways. A file's own name stays, since it may name a person."""

    def direct(text: str) -> str:
        path = Path(text)
        is_file = path.is_absolute() and os.path.exists(text)  # noqa: PTH110 - false for an over-long name
        return str(path.parent.resolve() / path.name) if is_file else text

    return with_text_changed(plain, direct)


def _upgrade(stored: Mapping[str, Any], libraries: Iterable[str]) -> str | None:
    then, now = stored["versions"], folders.versions()
    for name in (*_BEHIND_EVERY_RESULT, *libraries):
        if then.get(name) != now.get(name):
            return f"{name} {then.get(name)}, and this is {now.get(name)}"
    return None


def _start_over(folder: Path, manifest: Mapping[str, Any], upgrade: str) -> None:
    """Two releases may give different results, so one set of results never mixes them."""
    aside = folder / f"{UNFINISHED}-{uuid4().hex[:8]}"
    aside.mkdir()
    shutil.copy(folder / "run.json", aside)
    if (folder / UNFINISHED).exists():
        (folder / UNFINISHED).rename(aside / UNFINISHED)
    folders.write_manifest(folder, manifest)
    logging.getLogger("cogserve").warning(
        "cogserve: the work in %s was started under %s, so it starts over. Until it ends, "
        "the other release can still resume what is in %s.",
        folder,
        upgrade,
        aside,
    )
