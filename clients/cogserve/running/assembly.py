"""Cohorts' parts merged into the results' Parquet files, in an order that no division of the work changes."""

from collections.abc import Iterable, Iterator, Sequence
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


def write_table(path: Path, cohorts: Iterable[Assignment], schema: Any) -> None:
    """Write the table that `path` is named for, taking each cohort as it comes."""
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
        for cohort in cohorts:
            for batch in _by_member(cohort, path.stem):
                columns = dict(zip(batch.column_names, batch.columns, strict=True))
                absent = [field for field in schema if field.name not in columns]
                columns |= {field.name: pa.nulls(len(batch), field.type) for field in absent}
                writer.write_table(pa.table(columns, schema=schema))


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


def _by_member(cohort: Assignment, table: str) -> Iterator[Any]:
    """The parts' rows in batches, in order of member and then of part."""
    parts, size = _parts(cohort, table), cohort.job.size
    if not parts:
        return
    starts = [
        np.searchsorted(part["member"].to_numpy(), np.arange(size + 1, dtype=np.int32)) for part in parts
    ]
    rows_before = np.sum(
        [_rows_before(part)[start] for part, start in zip(parts, starts, strict=True)], axis=0
    )
    first = 0
    while first < size:
        end = max(first + 1, int(rows_before.searchsorted(rows_before[first] + _ROWS_AT_ONCE, "right")) - 1)
        if first:
            parts = _parts(cohort, table)  # mapped anew, so that the pages already read leave memory
        slices = [part[start[first] : start[end]] for part, start in zip(parts, starts, strict=True)]
        slices = [rows for rows in slices if len(rows)]
        pieces = (_finished(rows, cohort.job) for rows in slices)
        if len(slices) <= 1 or end == first + 1:
            yield from pieces
        else:
            batch = pa.concat_tables(pieces, promote_options="default").combine_chunks()
            yield batch.take(np.argsort(_key(batch), kind="stable"))
        first = end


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
