"""Cohorts' parts merged into the results' Parquet files, in an order that no division of the work changes."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cogserve.folders import replacing
from cogserve.running.assignment import Assignment
from cogserve_specs.base import InputError

_ROWS_AT_ONCE = 500_000


def write_table(path: Path, cohorts: Iterable[Assignment], schema: Any) -> None:
    """Write the table that `path` is named for, taking each cohort as it comes."""
    counters = [field.name for field in schema if pa.types.is_integer(field.type)]
    settings = {
        "store_schema": False,  # so that text reads back as text, and not as categories in order of arrival
        "use_dictionary": [field.name for field in schema if pa.types.is_dictionary(field.type)],
        "column_encoding": dict.fromkeys(counters, "DELTA_BINARY_PACKED"),
        "write_statistics": ["condition", "participant"],
        "write_batch_size": 1 << 14,
    }
    with replacing(path) as scratch, pq.ParquetWriter(scratch, schema, **settings) as writer:
        for cohort in cohorts:
            keys = {name: getattr(cohort.job, name).astype(np.int32) for name in ("condition", "participant")}
            for batch in _by_member(cohort, path.stem):
                member = batch["member"].to_numpy()
                columns = {name: values[member] for name, values in keys.items()}
                columns |= dict(zip(batch.column_names, batch.columns, strict=True))
                columns |= {
                    field.name: pa.nulls(len(member), field.type)
                    for field in schema
                    if field.name not in columns
                }
                writer.write_table(pa.table(columns, schema=schema))


def write_other_tables(folder: Path, cohorts: Sequence[Assignment]) -> None:
    """All but the trials. `participants` comes last, and marks the tables as complete."""
    if sets := [part for cohort in cohorts for part in _parts(cohort, "option_sets")]:
        table = (
            pa.concat_tables(sets, promote_options="default")
            .to_pandas()
            .drop_duplicates(["options", "choice"])
        )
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
                parts.append(pa.ipc.open_file(mapped).read_all())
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
    rows_before = np.sum(starts, axis=0)
    first = 0
    while first < size:
        end = max(
            first + 1, int(np.searchsorted(rows_before, rows_before[first] + _ROWS_AT_ONCE, "right")) - 1
        )
        parts = _parts(cohort, table)  # mapped anew, so that the pages already read leave memory
        slices = [part[start[first] : start[end]] for part, start in zip(parts, starts, strict=True)]
        slices = [rows for rows in slices if len(rows)]
        if (
            len(slices) <= 1 or rows_before[end] - rows_before[first] > _ROWS_AT_ONCE
        ):  # one part, or one member
            yield from slices
        else:
            batch = pa.concat_tables(slices, promote_options="default").combine_chunks()
            yield batch.take(np.argsort(batch["member"].to_numpy(), kind="stable"))
        first = end
