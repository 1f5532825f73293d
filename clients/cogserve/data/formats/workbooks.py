"""Spreadsheets, and Parquet."""

import zipfile
from dataclasses import replace
from pathlib import Path

import pyarrow
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from cogserve.data import arrow
from cogserve.data.cells import as_text
from cogserve.data.formats.header import from_rows
from cogserve.data.formats.text import check_expanded
from cogserve.data.table import Table, check_size
from cogserve.wording import some_of
from cogserve_specs.base import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


def read_workbook(path: Path, keys: set[str]) -> list[Table]:
    """A table for each sheet that is not hidden."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_expanded(path, sum(part.file_size for part in archive.infolist()))
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        hidden = [sheet.name for sheet in book.sheets_metadata if sheet.visible != SheetVisibleEnum.Visible]
        tables = [_sheet(path, book, name, keys) for name in book.sheet_names if name not in hidden]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as a table: {error}") from error
    notes = (f"Left out the hidden sheet(s) {some_of(hidden)}.",) if hidden else ()
    return [replace(table, notes=notes) for table in tables]


def _sheet(path: Path, book: CalamineWorkbook, name: str, keys: set[str]) -> Table:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    check_size(str(path), sheet.total_height, sheet.total_width)
    rows = [
        [cell.value if isinstance(cell, CellError) else as_text(cell) for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    return from_rows(f"{path}, sheet {name}" if len(book.sheet_names) > 1 else str(path), rows, keys, name)


def read_parquet(path: Path) -> Table:
    try:
        with path.open("rb") as stream, pyarrow.parquet.ParquetFile(stream) as file:
            check_size(str(path), file.metadata.num_rows, file.metadata.num_columns)
            stored = file.read()
        columns = zip(stored.column_names, stored.columns, strict=True)
        cells = {name: arrow.from_typed(cells) for name, cells in columns if not name.startswith("__index_")}
    except pyarrow.ArrowException as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error
    return Table.of(str(path), cells)
