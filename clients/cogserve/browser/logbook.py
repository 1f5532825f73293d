"""A recording's folder. Rows go to a journal as they finish, and the tables are rebuilt from it."""

import json
import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from cogserve.storage import folders
from cogserve_specs.base import InputError
from cogserve_specs.recording import RecordingSpec

Row: TypeAlias = dict[str, Any]


def check_folder(folder: Path, spec: RecordingSpec) -> None:
    """It must be unused, or a recording of this spec."""
    if not (folder / "run.json").exists():
        folders.check_unused(folder)
        return
    stored = folders.read_manifest(folder)
    if not stored.get("recording") or (
        RecordingSpec.model_validate(stored["spec"]).model_dump(mode="json") != spec.model_dump(mode="json")
    ):
        raise InputError(f"{folder} holds results of another spec; choose another folder")


class Logbook:
    """Its caller holds the folder. Participants' codes appear only inside files, never in their names."""

    def __init__(self, folder: Path, spec: RecordingSpec) -> None:
        self.folder, self.journal = folder, folder / "journal.jsonl"
        self.rows_of: dict[str, list[Row]] = {}
        self._lock, self._lines_noted, self._lines_tabled = threading.Lock(), 0, 0
        check_folder(folder, spec)
        if (folder / "run.json").exists():
            self._read_journal()
        else:
            folders.make_folder(folder)
            folders.write_manifest(folder, {"recording": True, "spec": spec.model_dump(mode="json")})

    def add(self, rows: list[Row]) -> None:
        """One line for each finished trial, on disk before the page hears of it."""
        with self._lock, self.journal.open("ab", buffering=0) as journal:
            line, before = json.dumps(rows).encode() + b"\n", journal.tell()
            try:
                if journal.write(line) < len(line):
                    raise OSError(28, os.strerror(28), str(self.journal))
                os.fsync(journal.fileno())
                if not before:
                    folders.flush_folder(self.folder)
            except OSError:
                journal.truncate(before)
                raise
            self._note(rows)

    def write_tables(self) -> None:
        with self._lock:
            if self._lines_tabled == self._lines_noted:
                return
            rows, lines = [row for own in self.rows_of.values() for row in own], self._lines_noted
        trials = pd.DataFrame(rows)
        by_episode = trials.assign(ended=trials["terminated"] | trials["truncated"]).groupby(
            ["condition", "participant", "phase", "episode"], sort=False
        )
        episodes = by_episode.agg(steps=("step", "size"), total=("reward", "sum"), finished=("ended", "any"))
        with folders.replacing(self.folder / "trials.parquet") as scratch:
            trials.to_parquet(scratch, index=False)
        folders.write_csv(
            self.folder / "episodes.csv", episodes.rename(columns={"total": "return"}).reset_index()
        )
        self._lines_tabled = lines

    def _note(self, rows: list[Row]) -> None:
        self.rows_of.setdefault(rows[0]["participant"], []).extend(rows)
        self._lines_noted += 1

    def _read_journal(self) -> None:
        content = self.journal.read_bytes() if self.journal.exists() else b""
        *lines, torn = content.split(b"\n")
        for number, line in enumerate(lines, 1):
            try:
                self._note(json.loads(line))
            except (ValueError, LookupError, TypeError):
                raise InputError(f"{self.journal}, line {number}: it is damaged") from None
        self._check_tables_hold_no_more()
        if torn:  # the write that a crash cut short, which no page was told had been saved
            os.truncate(self.journal, len(content) - len(torn))
        self.write_tables()

    def _check_tables_hold_no_more(self) -> None:
        """They are rebuilt from the journal, which a copy of the folder may lack, or hold in part."""
        for name, count_rows in (("trials.parquet", _rows_in_trials), ("episodes.csv", _rows_in_episodes)):
            if (table := self.folder.absolute() / name).exists():
                with suppress(ValueError, LookupError):  # a damaged table holds nothing that could be lost
                    if any(
                        rows > len(self.rows_of.get(code, ())) for code, rows in count_rows(table).items()
                    ):
                        raise InputError(
                            f"{table} holds trials that {self.journal.name} lacks, and would lose them; "
                            "put the whole journal back, or record into another folder"
                        )


def _rows_in_trials(table: Path) -> Mapping[Any, int]:
    return pd.read_parquet(table, columns=["participant"])["participant"].value_counts().to_dict()


def _rows_in_episodes(table: Path) -> Mapping[Any, int]:
    return folders.read_csv(table).groupby("participant")["steps"].sum().to_dict()
