"""Finding the tables of a data set: one file, its wide companions, or all in a folder."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from cogserve.data.codes import natural_order
from cogserve.data.grids import WORKBOOKS
from cogserve.data.headers import EVERY_NAME, role_of
from cogserve.data.long_form import read_long
from cogserve.data.reading import read_tables
from cogserve.data.records import Records
from cogserve.data.table import Table
from cogserve.data.wide_form import Block, read_wide, split_name, wide_blocks
from cogserve_specs.base import InputError
from cogserve_specs.fit import DataSpec

_TABLES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".iqdat", ".parquet", ".pq", *WORKBOOKS)


class Found(NamedTuple):
    records: list[Records]
    files: list[Path]
    skipped: list[str]


def find_records(spec: DataSpec) -> Found:
    path = Path(spec.data)
    found = Found([], [], [])
    sets: dict[str, list[Block]] = defaultdict(list)

    def take(file: Path, name: str, must_be_data: bool) -> None:
        tables = read_tables(file, [*EVERY_NAME, *spec.columns.values()])
        for table in tables:
            title = name if len(tables) == 1 else f"{name}/{table.source.rpartition(', sheet ')[2]}"
            if blocks := wide_blocks(
                table, title, {str(role): header for role, header in spec.columns.items()}
            ):
                whole = len(blocks) > 1
                sets[title if whole else split_name(title)[1]] += blocks
            elif must_be_data or _has_trials(table, spec):
                found.records.append(read_long(table, title, spec))
            else:
                found.skipped.append(title + file.suffix)
                continue
            found.files.append(file)

    if (path / "run.json").is_file() and (path / "trials.parquet").is_file():  # a results folder
        take(path / "trials.parquet", "trials", must_be_data=True)
    elif path.is_dir():
        for file in _files(path, "**/*"):
            name = file.relative_to(path).with_suffix("").as_posix()
            if file.suffix.lower() in _TABLES and "readme" not in name.lower():
                take(file, name, must_be_data=False)
            else:
                found.skipped.append(name + file.suffix)
    else:
        take(path, path.stem, must_be_data=True)
        if [len(blocks) for blocks in sets.values()] == [1]:
            for file in _companions(path):
                take(file, file.stem, must_be_data=True)
    found.records.extend(read_wide(blocks, name, spec.task) for name, blocks in sets.items())
    sources: dict[str, str] = {}
    for records in found.records:
        if (other := sources.setdefault(records.name, records.source)) != records.source:
            raise InputError(f"{other} and {records.source} look like two copies of one log: keep only one")
    if not found.records:
        raise InputError(
            f"{path} holds no table with a column of choices; name it with --columns choice=NAME"
        )
    return found


def _files(folder: Path, pattern: str) -> list[Path]:
    """Without what systems hide, or the lock that Excel keeps beside an open workbook."""
    files = [
        file
        for file in folder.glob(pattern)
        if file.is_file()
        and not any(part.startswith((".", "~$", "__")) for part in file.relative_to(folder).parts)
    ]
    return sorted(files, key=lambda file: natural_order(str(file)))


def _companions(path: Path) -> list[Path]:
    role, rest = split_name(path.stem)
    return [
        file
        for file in _files(path.parent, "*")
        if file.suffix.lower() == path.suffix.lower()
        and (parts := split_name(file.stem))[0] not in (None, role)
        and parts[1] == rest
    ]


def _has_trials(table: Table, spec: DataSpec) -> bool:
    """Any sign of trials counts, so that a person's damaged file is refused and not passed over."""
    named = any(table.find(header) for role, header in spec.columns.items() if role != "participant")
    return named or any(
        role_of(column) in ("choice", "win", "loss", "net", "payoff") for column in table.columns
    )
