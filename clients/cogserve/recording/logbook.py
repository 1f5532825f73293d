"""A recording's folder. Rows go to a journal as they finish, and the tables are rebuilt from it."""

import json
import os
import threading
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from cogserve import folders
from cogserve_specs.base import InputError
from cogserve_specs.recording import RecordingSpec

Row: TypeAlias = dict[str, Any]


class Logbook:
    """Participants' codes appear only inside files, never in their names."""

    def __init__(self, folder: Path, spec: RecordingSpec) -> None:
        self.folder, self.journal = folder, folder / "journal.jsonl"
        self.rows_of: dict[str, list[Row]] = {}
        self._lock, self._stale = threading.Lock(), False
        described = spec.model_dump(mode="json")
        if not (folder / "run.json").exists():
            folders.write_manifest(folders.claim(folder), {"recording": True, "spec": described})
            return
        stored = folders.read_manifest(folder)
        if (
            not stored.get("recording")
            or RecordingSpec.model_validate(stored["spec"]).model_dump(mode="json") != described
        ):
            raise InputError(f"{folder} holds results of another spec; choose another folder")
        self._read_journal()

    def add(self, rows: list[Row]) -> None:
        """One line for each finished trial, on disk before the page hears of it."""
        with self._lock, self.journal.open("ab", buffering=0) as journal:
            line, before = json.dumps(rows).encode() + b"\n", journal.tell()
            try:
                if journal.write(line) < len(line):
                    raise OSError(28, os.strerror(28), str(self.journal))
                os.fsync(journal.fileno())
            except OSError:
                journal.truncate(before)
                raise
            self._note(rows)

    def write_tables(self) -> None:
        with self._lock:
            if not self._stale:
                return
            rows, self._stale = [row for own in self.rows_of.values() for row in own], False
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

    def _note(self, rows: list[Row]) -> None:
        self.rows_of.setdefault(rows[0]["participant"], []).extend(rows)
        self._stale = True

    def _read_journal(self) -> None:
        content = self.journal.read_bytes() if self.journal.exists() else b""
        *lines, torn = content.split(b"\n")
        for number, line in enumerate(lines, 1):
            try:
                self._note(json.loads(line))
            except (ValueError, LookupError, TypeError):
                raise InputError(f"{self.journal}, line {number}: it is damaged") from None
        if torn:  # the write that a crash cut short, which no page was told had been saved
            os.truncate(self.journal, len(content) - len(torn))
        self.write_tables()
