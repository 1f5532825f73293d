"""The files that a spec names. The client reads them, because servers never open a path."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cogserve_specs.base import InputError, TaskSpec
from cogserve_specs.experiment import Experiment
from cogserve_specs.files import load
from cogserve_specs.tasks.boolean import BooleanSpec
from cogserve_specs.tasks.iowa import IowaSpec


def with_files_read(task: TaskSpec) -> TaskSpec:
    """The task with the content of its files in place of their paths."""
    if isinstance(task, IowaSpec) and task.decks_file:
        from cogserve.data.decks import read_decks

        return _refilled(task, task.decks_file, decks_file=None, decks=read_decks(task.decks_file))
    if isinstance(task, BooleanSpec) and task.table_file:
        from cogserve.data.truth_tables import read_truth_table

        fields = read_truth_table(task.table_file, task.outputs)
        return _refilled(task, task.table_file, table_file=None, **fields)
    return task


def notes_on(tasks: Iterable[TaskSpec]) -> list[str]:
    """How the user's own tables were understood, once their files are read."""
    tables = (task.truth_table() for task in tasks if isinstance(task, BooleanSpec) and task.table)
    notes = (
        f"The truth table's inputs are {', '.join(table.inputs)}; its outputs are {', '.join(table.outputs)}."
        for table in tables
    )
    return list(dict.fromkeys(notes))


def file_hashes(experiment: Experiment) -> dict[str, str]:
    return hash_files(experiment.files())


def hash_files(paths: Iterable[str | Path]) -> dict[str, str]:
    hashes = {}
    for named in sorted(set(map(str, paths))):
        for path in sorted(Path(named).rglob("*")) if Path(named).is_dir() else [Path(named)]:
            if path.is_file():
                with path.open("rb") as file:
                    hashes[str(path)] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes


def _refilled(task: TaskSpec, path: str, **fields: Any) -> TaskSpec:
    try:
        return load(task.model_dump() | fields, type(task))
    except InputError as error:
        raise InputError(f"with {path}, task.{error}") from None
