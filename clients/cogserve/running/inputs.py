"""The files that a spec names. The client reads them, because servers never open a path."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from cogserve_specs.base import FoundPath, InputError, TaskSpec
from cogserve_specs.experiment import Experiment
from cogserve_specs.files import load
from cogserve_specs.tasks.boolean import BooleanSpec
from cogserve_specs.tasks.iowa import IowaSpec


def with_files_read(task: TaskSpec) -> TaskSpec:
    """The task with the content of its files in place of their paths."""
    if isinstance(task, IowaSpec) and task.decks_file:
        return _refilled(task, task.decks_file, decks_file=None, decks=_read_decks(task.decks_file))
    if isinstance(task, BooleanSpec) and task.table_file:
        from cogserve.data.truth_tables import read_truth_table

        fields = read_truth_table(task.table_file, task.outputs)
        return _refilled(task, task.table_file, table_file=None, **fields)
    return task


def file_hashes(experiment: Experiment) -> dict[str, str]:
    return hash_files(named_files([[each.task, each.agent] for each in experiment.conditions]))


def hash_files(paths: Iterable[str | Path]) -> dict[str, str]:
    hashes = {}
    for named in sorted(set(map(str, paths))):
        for path in sorted(Path(named).rglob("*")) if Path(named).is_dir() else [Path(named)]:
            if path.is_file():
                with path.open("rb") as file:
                    hashes[str(path)] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes


def named_files(value: Any) -> Iterator[str]:
    if isinstance(value, FoundPath):
        yield value
    elif isinstance(value, BaseModel | dict):
        yield from named_files(list(dict(value).values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from named_files(item)


def _refilled(task: TaskSpec, path: str, **fields: Any) -> TaskSpec:
    try:
        return load(task.model_dump() | fields, type(task))
    except InputError as error:
        raise InputError(f"with {path}, task.{error}") from None


def _read_decks(path: str) -> dict[str, list[tuple[float, float]]]:
    from cogserve.data.long_form import SUMMARY_ROW
    from cogserve.data.tables import read_table

    table = read_table(path, ("deck", "card", "win", "loss"))
    table = table.rows(np.array([not SUMMARY_ROW.fullmatch(name) for name in table.text("deck")]))
    deck, win, loss = (
        table.text("deck"),
        table.numbers("win", "wins", "gain"),
        table.numbers("loss", "losses"),
    )
    order = np.arange(len(table))
    if column := table.find("card"):
        card = table.numbers(column)
        order = np.argsort(card, kind="stable")
        first_row = {pair: row for row, pair in reversed(list(enumerate(zip(deck, card, strict=True))))}
        table.require(
            np.isin(np.arange(len(table)), list(first_row.values())), column, "each card once in its deck"
        )
    decks: dict[str, list[tuple[float, float]]] = {label: [] for label in deck}
    for row in order:
        decks[deck[row]].append((win[row], loss[row]))
    return decks
