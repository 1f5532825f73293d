"""Files as grids of text, before any row is known to be the header."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError

from cogserve_specs.base import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
TOP_ROWS = 100
"""The header must be among this many rows."""


class Grid(NamedTuple):
    source: str
    cells: pd.DataFrame  # text, indexed by the row numbers that a spreadsheet would show
    separator: str | None = None
    lengths: tuple[int, ...] = ()  # the fields in each of a text file's top rows


def read_grids(path: Path) -> list[Grid]:
    try:
        return list(_sheets(path)) if path.suffix.lower() in WORKBOOKS else [_delimited(path)]
    except (CalamineError, csv.Error, pd.errors.ParserError) as error:
        cause = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise InputError(f"{path} cannot be read as a table: {cause}") from error


def _sheets(path: Path) -> Iterator[Grid]:
    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    for name in book.sheet_names:
        rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False, preserve_errors=True
        )
        texts = [[_cell_text(cell) for cell in row] for row in rows]
        cells = pd.DataFrame(texts, index=range(1, len(rows) + 1), dtype="str")
        yield Grid(f"{path}, sheet {name}" if len(book.sheet_names) > 1 else str(path), cells)


def _cell_text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()


def _delimited(path: Path) -> Grid:
    import chardet
    import clevercsv  # slow to import, and most runs read no text

    raw = path.read_bytes()
    encoding = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None or "\0" in (text := raw.decode(encoding, "replace")):
        raise InputError(f"{path} is not a text table, a workbook or a Parquet file: save it as CSV in UTF-8")
    lines = [line for line in text[:1_000_000].splitlines()[:TOP_ROWS] if line.strip()]
    if not lines:
        raise InputError(f"{path} is empty")
    # Titles stand at the top, so the later lines tell the separator.
    sample = "\n".join(line[:300] for line in lines[-12:])
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=list(",;\t| "))
    separator = (dialect and dialect.delimiter) or ","

    top = csv.reader(io.StringIO(text[:5_000_000], newline=None), delimiter=separator, skipinitialspace=True)
    lengths = tuple(len(row) for row in islice(top, TOP_ROWS))
    with pd.read_csv(
        io.BytesIO(text.encode()),
        sep=separator,
        names=range(max(lengths)),
        dtype="str",
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        chunksize=100_000,
    ) as chunks:
        cells = pd.concat(chunk.apply(lambda column: column.str.strip()) for chunk in chunks)
    return Grid(str(path), cells.set_axis(range(1, len(cells) + 1)), separator, lengths)
