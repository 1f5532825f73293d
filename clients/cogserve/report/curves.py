"""Each participant's means over stretches of a run, read from Parquet a batch at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc
import pyarrow.dataset as ds

from cogserve_api.arrays import Floats

MOST_PARTICIPANTS = 2000
MOST_POINTS = 25


@dataclass(frozen=True)
class Curves:
    x: Floats
    width: int  # of a stretch
    values: Floats  # by condition, measure, participant and stretch


def read_curves(
    path: Path, phase: str, axis: str, conditions: int, participants: int, measures: Sequence[Any], last: int
) -> Curves:
    """The means of the measures, which are pyarrow expressions, over stretches of `axis` from 1 to `last`."""
    participants, width = min(participants, MOST_PARTICIPANTS), math.ceil(last / MOST_POINTS)
    shape = (conditions, participants, math.ceil(last / width))
    sums, counts = np.zeros((2, len(measures), np.prod(shape)))
    positions, rows = np.zeros((2, shape[2]))
    for condition, participant, position, *values in _batches(path, phase, axis, shape, measures):
        stretch = (position - 1) // width
        cell = np.ravel_multi_index((condition - 1, participant - 1, stretch), shape)
        positions += np.bincount(stretch, position, shape[2])
        rows += np.bincount(stretch, None, shape[2])
        for measure, column in enumerate(values):
            known = column == column
            np.add.at(sums[measure], cell[known], column[known])
            np.add.at(counts[measure], cell[known], 1.0)
    seen = rows > 0
    with np.errstate(invalid="ignore"):
        means = (sums / counts).reshape(len(measures), *shape).swapaxes(0, 1)
    return Curves(positions[seen] / rows[seen], width, means[..., seen])


def _batches(
    path: Path, phase: str, axis: str, shape: tuple[int, ...], measures: Sequence[Any]
) -> Iterator[list[Any]]:
    wanted = (
        (pc.field("condition") <= shape[0])
        & (pc.field("participant") <= shape[1])
        & (pc.field("phase") == phase)
    )
    columns = [
        *map(pc.field, ("condition", "participant", axis)),
        *(each.cast("float64") for each in measures),
    ]
    named = {str(place): column for place, column in enumerate(columns)}
    for batch in ds.dataset(path).to_batches(
        columns=named, filter=wanted, batch_readahead=1, use_threads=False
    ):
        yield [column.to_numpy(zero_copy_only=False) for column in batch.columns]
