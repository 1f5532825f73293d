"""Estimation shared out in parts, each of which is saved as it finishes."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from cogserve.fitting.estimation import Estimates, FitJob, estimate
from cogserve.running.workers import Workers
from cogserve.storage import folders
from cogserve.storage.resuming import UNFINISHED
from cogserve_specs.base import InputError

_WORK_WORTH_WORKERS = 15e9
"""Nanoseconds: several times what a worker takes to start."""


def prepare(jobs: Sequence[FitJob], workers: int | None, scheduler: str | None) -> Workers:
    """The workers for these jobs. Whatever is wrong shows here, before a folder is made."""
    if workers is None:
        large = sum(job.work().sum() for job in jobs) > _WORK_WORTH_WORKERS
        workers = min(os.cpu_count() or 1, 8) if large else 1
    pool = Workers(workers, scheduler)
    jobs[0].services.check_names(used=[job.group.model.agent().service for job in jobs])
    for job in {job.group.model.title: job for job in jobs}.values():
        job.rehearse()
    return pool


def estimate_all(jobs: Sequence[FitJob], pool: Workers, folder: Path | None) -> list[Estimates]:
    """Each job's estimates. Parts that the results folder already holds are not estimated again."""
    parts = [(owner, part) for owner, job in enumerate(jobs) for part in job.parts()]
    found = {number: _saved(folder, number) for number in range(len(parts))}
    waiting = {number: parts[number][1] for number, estimates in found.items() if estimates is None}
    finished = pool.map(
        estimate, list(waiting.values()), "Fitting", [part.work().sum() for part in waiting.values()]
    )
    for number, estimates in zip(waiting, finished, strict=True):
        found[number] = estimates
        if folder:
            _save(folder, number, estimates)
    of_job: list[list[Estimates]] = [[] for _ in jobs]
    for (owner, _), each in zip(parts, found.values(), strict=True):
        assert each is not None
        of_job[owner].append(each)
    return list(map(joined, of_job))


def joined(parts: Iterable[Estimates]) -> Estimates:
    return Estimates(*(pd.concat(tables, ignore_index=True) for tables in zip(*parts, strict=True)))


def in_order(estimates: Estimates, models: Sequence[str], people: Sequence[str]) -> Estimates:
    def rearranged(table: pd.DataFrame) -> pd.DataFrame:
        keys = [pd.Index(order).get_indexer(pd.Index(table[name])) for name, order in by.items()]
        return table.iloc[np.lexsort(keys)].reset_index(drop=True)

    by = {"participant": people, "model": models}
    return Estimates(*map(rearranged, estimates))


def _paths(folder: Path, number: int) -> list[Path]:
    return [folder.absolute() / UNFINISHED / f"{table}-{number:06}.arrow" for table in Estimates._fields]


def _save(folder: Path, number: int, estimates: Estimates) -> None:
    folders.make_folder(folder / UNFINISHED)
    for path, table in zip(_paths(folder, number), estimates, strict=True):
        with folders.replacing(path) as scratch:
            table.to_feather(scratch)


def _saved(folder: Path | None, number: int) -> Estimates | None:
    if folder is None or not all(path.exists() for path in _paths(folder, number)):
        return None
    try:
        return Estimates(*map(pd.read_feather, _paths(folder, number)))
    except ValueError:
        names = " and ".join(map(str, _paths(folder, number)))
        raise InputError(f"one of {names} is damaged; delete both, and --resume fits them again") from None
