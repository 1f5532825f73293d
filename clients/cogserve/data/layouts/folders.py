"""Finding the tables of a data set: one file, its wide companions, or all in a folder."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from cogserve.data.cells import name_key
from cogserve.data.codes import natural_order
from cogserve.data.formats.header import has_no_header
from cogserve.data.headers import MONEY, Headers
from cogserve.data.layouts import programs
from cogserve.data.layouts.rows import PRACTICE
from cogserve.data.layouts.wide_form import Block, as_long, split_name, wide_blocks
from cogserve.data.reading import OTHER_SUFFIXES, USUAL_SUFFIXES, NoTable, read_tables, split_suffix
from cogserve.data.sheet import Sheet
from cogserve.data.table import Table
from cogserve.wording import some_of
from cogserve_specs.base import InputError
from cogserve_specs.data_spec import DataSpec

_CHOICES = ("choice", "choice1")
_TRIAL_TABLES = ("trials.parquet", "journal.jsonl")


class DataSet:
    """The tables of trials that a spec names, each with a row for each trial or event."""

    def __init__(self, spec: DataSpec, headers: Headers, named: Mapping[str, str]) -> None:
        self.tables: list[Table] = []
        self.others: list[Table] = []  # without trials, though they may describe the participants
        self.files: list[Path] = []
        self.notes: list[str] = []
        core = {
            role: [named[role]] for role in ("participant", "trial", *_CHOICES, *MONEY) if named.get(role)
        }
        self._spec, self._headers = spec, headers.plus(**core)
        self._keys = headers.keys | {name_key(name) for names in named.values() for name in names.split("+")}
        self._wide: dict[str, list[Block]] = defaultdict(list)
        self._unread: list[str] = []
        if (path := Path(spec.data)).is_dir():
            self._take_folder(path)
        else:
            self._take(path, split_suffix(path)[0].name)
            if [len(blocks) for blocks in self._wide.values()] == [1]:
                for file in _companions(path):
                    self._take(file, split_suffix(file)[0].name)
        self.tables += [as_long(blocks, name) for name, blocks in self._wide.items()]
        self._leave_out_clean_tables()
        if not self.tables:  # reading them says what they lack
            self.tables, self.others = self.others, []
        if not self.tables:
            raise InputError(
                f"{path} holds no table that can be read ({some_of(self._unread) or 'no files'})"
            )
        sources: dict[str, str] = {}
        for table in self.tables:
            if (other := sources.setdefault(table.title, table.source)) != table.source:
                raise InputError(f"{other} and {table.source} look like two copies of one log: keep only one")

    def passed_over(self) -> list[str]:
        inside = f"{self._spec.data}/"
        names = [*(table.source.removeprefix(inside) for table in self.others), *self._unread]
        return [f"Not read, because they hold no trials: {some_of(names)}."] if names else []

    def _leave_out_clean_tables(self) -> None:
        """One that was written beside the files that it was made from would count their people twice."""
        clean = [Path(table.source).name for table in self.tables if "file_row" in table.cells]
        if 0 < len(clean) < len(self.tables):
            self.notes.append(f"Left out {some_of(clean, 4)}, which cogserve wrote.")
            self.tables = [table for table in self.tables if "file_row" not in table.cells]

    def _take_folder(self, folder: Path) -> None:
        files = _data_files(folder)
        names = {file: split_suffix(file.relative_to(folder))[0].as_posix() for file in files}
        practice = [] if self._spec.practice else [file for file in files if PRACTICE.search(names[file])]
        if 0 < len(practice) < sum(split_suffix(file)[1] == split_suffix(practice[0])[1] for file in files):
            listed = some_of([file.name for file in practice], 4)
            self.notes.append(f"Left out the practice in {listed}; --practice reads it too.")
            files = [file for file in files if not PRACTICE.search(names[file])]
        # Programs often save a copy of their table in a format of their own, so those come second.
        for suffixes in (USUAL_SUFFIXES, OTHER_SUFFIXES):
            if not (self.tables or self._wide):
                for file in (file for file in files if split_suffix(file)[1] in suffixes):
                    if "readme" not in file.name.lower():
                        self._take_if_table(file, names.pop(file))
        self._unread += [file.relative_to(folder).as_posix() for file in files if file in names]

    def _take_if_table(self, file: Path, name: str) -> None:
        try:
            self._take(file, name)
        except NoTable:
            self._unread.append(file.name)

    def _take(self, file: Path, name: str) -> None:
        tables = read_tables(file, self._keys, self._spec.encoding)
        is_in_parts = ", part " in tables[0].source.removeprefix(str(file))
        if is_in_parts and all(self._headers.having("participant", table.columns) for table in tables):
            tables = [Table.stacked(tables)]
        long: list[Table] = []
        for table in tables:
            table = replace(table, title=name if len(tables) == 1 else f"{name}/{table.title}")
            table = programs.unfolded(table, self._headers)
            if blocks := wide_blocks(table, self._headers):
                self._wide[table.title if len(blocks) > 1 else split_name(table.title)[1]] += blocks
            else:
                (long if self._has_trials(table) else self.others).append(table)
        most = max(map(self._core_roles, long), default=0)
        fullest = [table for table in long if self._core_roles(table) == most]
        self.others += [table for table in long if self._core_roles(table) < most]
        self.tables += [replace(fullest[0], title=name)] if len(fullest) == 1 else fullest
        self.files.append(file)

    def _core_roles(self, table: Table) -> int:
        """A sheet of summaries has fewer than a sheet of trials."""
        roles = set(map(self._headers.role_of, table.columns))
        return sum(not roles.isdisjoint(core) for core in (["participant"], ["trial"], _CHOICES, MONEY))

    def _has_trials(self, table: Table) -> bool:
        """Most signs of trials count, so that a person's damaged file is refused and not passed over."""
        sheet = Sheet(table, {}, self._headers)
        choices, money = (
            [c for role in roles for c in sheet.candidates(role)] for roles in (_CHOICES, MONEY)
        )
        if choices:
            return bool(money) or any(len(table.sample(column).values) > 1 for column in choices)
        if has_no_header(table):
            return False
        ids = [table.sample(column) for column in sheet.candidates("participant")]
        return bool(money) and len(table) > 1 and not any(len(each.values) == len(each.codes) for each in ids)


def _data_files(folder: Path) -> list[Path]:
    """A folder of our results stands for its trials, if it has any, and a BIDS data set for its events."""
    files = _files(folder, "**/*")
    ours = {file.parent for file in files if file.name == "run.json" and b'"versions"' in file.read_bytes()}
    trials = {next(filter(Path.is_file, (each / name for name in _TRIAL_TABLES)), None) for each in ours}
    if folder in ours and trials == {None}:
        raise InputError(f"{folder} holds results without a trial table; a run needs save_trials: true")
    files = [file for file in files if ours.isdisjoint(file.parents) or file in trials]
    events = [file for file in files if programs.is_bids(file.name) and ".tsv" in file.suffixes]
    raw = [file for file in events if "derivatives" not in file.relative_to(folder).parts] or events
    return [*raw, *(file for file in files if file.name == "participants.tsv")] if raw else files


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
    (role, rest), suffix = split_name(split_suffix(path)[0].name), split_suffix(path)[1]
    return [
        file
        for file in _files(path.parent, "*")
        if split_suffix(file)[1] == suffix
        and (parts := split_name(split_suffix(file)[0].name))[0] not in (None, role)
        and parts[1] == rest
    ]
