"""From a lab's files to a data set: the tables are found, each is understood, and then all together."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.parquet

from cogserve.data.choice_data import ChoiceData
from cogserve.data.layouts.folders import DataSet
from cogserve.data.roles.order import gather
from cogserve.data.roles.people import described_by, read_people
from cogserve.data.roles.unused import notes_on_unused
from cogserve.data.sheet import Sheet
from cogserve.data.task_reader import TaskReader, reader_of
from cogserve_specs.base import InputError
from cogserve_specs.data_spec import DataSpec
from cogserve_specs.frames import is_saved_frame


def read_choices(spec: DataSpec) -> ChoiceData:
    return read_with(reader_of(spec.task)(spec))


def read_with(reader: TaskReader) -> ChoiceData:
    found = DataSet(reader.spec, reader.headers, reader.named)
    # Each table is let go as soon as it is read, which keeps the peak of memory low.
    sheets = [reader.read_table(found.tables.pop(0)) for _ in range(len(found.tables))]
    emptied = [note for sheet in sheets if not len(sheet) for note in sheet.notes]
    if not any(map(len, sheets)):
        raise InputError(f"{reader.spec.data} has no rows left to read. {' '.join(_counted(emptied)[:5])}")
    sheet = Sheet.stacked(list(filter(len, sheets)))
    del sheets
    gather(sheet)
    data = reader.record(sheet)
    people, found.others = described_by(read_people(sheet), found.others, sheet)
    unused = notes_on_unused(sheet, list(people.columns), reader.roles)
    notes = _counted([*found.notes, *found.passed_over(), *emptied, *sheet.notes, *unused])
    data = replace(data, people=people, columns=sheet.used, notes=tuple(notes), files=tuple(found.files))
    return replace(data, id_type=_id_type(data)) if is_saved_frame(reader.spec.data) else data


def _id_type(data: ChoiceData) -> str | None:
    """The type of the DataFrame's column of ids, if they are numbers and were not renamed in reading."""
    schema, header = pyarrow.parquet.read_schema(data.files[0]), data.columns.get("participant")
    if header not in schema.names:
        return None
    stored = schema.field(header).type
    were_numbers = pyarrow.types.is_integer(stored) or pyarrow.types.is_floating(stored)
    are_numbers = pd.to_numeric(data.people.index.to_series(), errors="coerce").notna().all()
    return np.dtype(stored.to_pandas_dtype()).name if were_numbers and are_numbers else None


def _counted(notes: list[str]) -> list[str]:
    return [
        note if times == 1 else f"{note[:-1]} (in {times} tables)." for note, times in Counter(notes).items()
    ]
