"""Cohorts' parts merged into the results' Parquet files, in an order that no division of the work changes."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cogserve.playing.plan import PlayJob
from cogserve.running.assignment import Assignment
from cogserve.running.trial_table import unrolled
from cogserve.storage.folders import replacing
from cogserve_api.arrays import AnyArray
from cogserve_specs.base import InputError

_ROWS_AT_ONCE = 500_000


def write_table(
    path: Path, cohorts: Sequence[Assignment], schema: Any, finishing: Iterable[Assignment] | None = None
) -> None:
    """Write the table that `path` is named for. `finishing` gives each of the cohorts once it has played."""
    finished, readers = iter(finishing or cohorts), dict[str, _Reader]()
    counters = [field.name for field in schema if pa.types.is_integer(field.type)]
    settings = {
        "store_schema": False,  # so that text reads back as text, and not as categories in order of arrival
        "use_dictionary": [field.name for field in schema if pa.types.is_dictionary(field.type)],
        "compression": {name: "zstd" if name in counters else "snappy" for name in schema.names},
        "write_statistics": ["condition", "participant"],
        "write_batch_size": 1 << 14,
        "max_rows_per_page": _ROWS_AT_ONCE,  # small pages take twice as long to compress
    }
    with replacing(path) as scratch, pq.ParquetWriter(scratch, schema, **settings) as writer:
        for cohort, members in _in_order(cohorts):
            while cohort.name not in readers:
                done = next(finished)
                readers[done.name] = _Reader(done, path.stem)
            for batch in readers[cohort.name].batches(members):
                columns = dict(zip(batch.column_names, batch.columns, strict=True))
                absent = [field for field in schema if field.name not in columns]
                columns |= {field.name: pa.nulls(len(batch), field.type) for field in absent}
                writer.write_table(pa.table(columns, schema=schema))
        next(finished, None)


def write_other_tables(folder: Path, cohorts: Sequence[Assignment]) -> None:
    """All but the trials. `participants` comes last, and marks the tables as complete."""
    if sets := [part for cohort in cohorts for part in _parts(cohort, "option_sets")]:
        table = pa.concat_tables(sets, promote_options="default").to_pandas()
        table = table.drop_duplicates(["options", "choice"])
        with replacing(folder / "option_sets.parquet") as scratch:
            table.sort_values("options", kind="stable").to_parquet(scratch, index=False)
    for name in ("training", "evaluations", "episodes", "participants"):
        if schemas := [part.schema for cohort in cohorts for part in _parts(cohort, name)]:
            own = [field for field in pa.unify_schemas(schemas) if field.name != "member"]
            schema = pa.schema([("condition", pa.int32()), ("participant", pa.int32()), *own])
            write_table(folder / f"{name}.parquet", cohorts, schema)


def _parts(cohort: Assignment, table: str) -> list[Any]:
    parts = []
    for path in sorted(cohort.folder.glob(f"{table}-*.arrow")):
        try:
            with pa.memory_map(str(path)) as mapped:
                parts.append(pa.ipc.open_file(mapped.read_buffer()).read_all())
        except pa.ArrowInvalid:
            raise InputError(
                f"{path} is damaged; delete its folder, and --resume plays that cohort again"
            ) from None
    return parts


def _in_order(cohorts: Sequence[Assignment]) -> list[tuple[Assignment, range]]:
    """Runs of members, by condition and participant. A cohort may skip conditions that others play."""
    runs = []
    for cohort in cohorts:
        skips = np.flatnonzero(np.diff(cohort.job.condition) > 1) + 1
        runs += [(cohort, range(*ends)) for ends in pairwise([0, *skips.tolist(), cohort.job.size])]
    return sorted(runs, key=lambda run: run[0].job.condition[run[1].start])


class _Reader:
    """One table of one cohort."""

    def __init__(self, cohort: Assignment, table: str) -> None:
        self.cohort, self.table = cohort, table
        self._starts: list[AnyArray] = []  # in each part, where each member's rows begin
        self._rows_before: Any = None  # of the results, for each member

    def batches(self, members: range) -> Iterator[Any]:
        """Their rows, in order of member and then of part."""
        first = members.start
        # The parts are mapped anew for each batch, so that the pages already read leave memory.
        while first < members.stop and (parts := _parts(self.cohort, self.table)):
            if not self._starts:
                self._index(parts)
            fitting = self._rows_before.searchsorted(self._rows_before[first] + _ROWS_AT_ONCE, "right") - 1
            end = min(max(first + 1, int(fitting)), members.stop)
            slices = [
                part[start[first] : start[end]] for part, start in zip(parts, self._starts, strict=True)
            ]
            slices = [rows for rows in slices if len(rows)]
            pieces = (_finished(rows, self.cohort.job) for rows in slices)
            if len(slices) <= 1 or end == first + 1:
                yield from pieces
            else:
                batch = pa.concat_tables(pieces, promote_options="default").combine_chunks()
                yield batch.take(np.argsort(_key(batch), kind="stable"))
            first = end
        if members.stop == self.cohort.job.size:
            self._starts, self._rows_before = [], None

    def _index(self, parts: list[Any]) -> None:
        everybody = np.arange(self.cohort.job.size + 1, dtype=np.int32)
        self._starts = [np.searchsorted(part["member"].to_numpy(), everybody) for part in parts]
        self._rows_before = sum(
            _rows_before(part)[start] for part, start in zip(parts, self._starts, strict=True)
        )


def _in_stretches(part: Any) -> bool:
    return any(map(pa.types.is_list, part.schema.types))


def _rows_before(part: Any) -> AnyArray:
    """For each of a part's rows and for its end, how many rows of the results come before."""
    if not _in_stretches(part):
        return np.arange(len(part) + 1)
    return np.append(0, pc.list_value_length(part["reward"]).to_numpy().cumsum())


def _finished(rows: Any, job: PlayJob) -> Any:
    """Some of a part as the results hold it."""
    member = rows["member"].to_numpy()
    rows = rows.drop_columns("member")
    for name in ("condition", "participant"):
        rows = rows.append_column(name, pa.array(getattr(job, name)[member].astype(np.int32)))
    return pa.table(unrolled(rows)) if _in_stretches(rows) else rows


def _key(rows: Any) -> AnyArray:
    key: AnyArray = rows["condition"].to_numpy().astype(np.int64) << 32 | rows["participant"].to_numpy()
    return key
