"""The tables of a finished run, and the way in to any other results."""

import json
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self, cast

import pandas as pd

from cogserve.storage.display import Displayed
from cogserve.storage.folders import read_manifest
from cogserve.storage.summary import Measure, summarise
from cogserve_specs.base import InputError

_OTHER_KINDS = {
    "recording": "cogserve.browser.recorded:Recording",
    "study": "cogserve.replications.stored:Replication",
    "totals": "cogserve.api.reopening:reopen_fit",
    "spec": "cogserve.api.reopening:reopen_recovery",
}
"""What opens a folder with its manifest, by the first of these keys that the manifest has."""


class Results(Displayed):
    """A run's folder as pandas tables, each read when it is first used.

    Any other folder opens as what its own work gave: a fit, a recovery study, a replication or a recording.
    """

    folder: Path
    manifest: dict[str, Any]

    def __new__(cls, folder: str | Path | None = None) -> Self:
        """There is no folder only while one is unpickled."""
        results = super().__new__(cls)
        if folder is None:
            return results
        results.folder, results.manifest = Path(folder).absolute(), read_manifest(Path(folder))
        if "conditions" not in results.manifest:
            for key in filter(results.manifest.__contains__, _OTHER_KINDS):
                return cast(Self, resolve_name(_OTHER_KINDS[key])(results.folder, results.manifest))
            raise InputError(f"{folder} is not a results folder: its run.json is of something else")
        if not results.has("participants"):
            raise InputError(f"the run in {folder} did not finish; --resume carries it on")
        return results

    def __repr__(self) -> str:
        return "\n".join([f"Results of {self.manifest['spec']['name']}", *self.notes, str(self.summary)])

    def _shown(self) -> list[str | pd.DataFrame]:
        lead = f"Results of {self.manifest['spec']['name']}: means over participants"
        return [lead, *self.notes, self.means()]

    def _tables(self) -> list[str]:
        kept = filter(self.has, ("participants", "episodes", "trials", "evaluations", "training"))
        return ["summary", "conditions", *kept]

    @property
    def notes(self) -> list[str]:
        """How the spec's own tables were understood."""
        return list(self.manifest.get("notes", ()))

    def means(self) -> pd.DataFrame:
        """The summary without the ends of its intervals."""
        return self.summary.drop(columns=[end for each in self.measures for end in (each.low, each.high)])

    def has(self, table: str) -> bool:
        return (self.folder / f"{table}.parquet").exists()

    def table(self, name: str, columns: list[str] | None = None) -> pd.DataFrame:
        if not self.has(name):
            raise InputError(f"this run kept no {name}")
        return pd.read_parquet(self.folder / f"{name}.parquet", columns=columns)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each step."""
        return self.table("trials")

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """A row for each episode."""
        return self.table("episodes")

    @cached_property
    def evaluations(self) -> pd.DataFrame:
        """A row for each participant's each test between epochs."""
        return self.table("evaluations")

    @cached_property
    def training(self) -> pd.DataFrame:
        """The curves of what agents learned before play."""
        return self.table("training")

    @cached_property
    def participants(self) -> pd.DataFrame:
        """A row for each participant and phase."""
        return self.table("participants")

    @cached_property
    def conditions(self) -> pd.DataFrame:
        """A row for each condition, with its agent and swept values. Lists and mappings are JSON text."""
        return pd.DataFrame(
            {
                name: json.dumps(value) if isinstance(value, list | dict) else value
                for name, value in row.items()
            }
            for row in self.manifest["conditions"]
        )

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each condition: means over participants, with 95% intervals."""
        return self._summarised[0]

    @property
    def measures(self) -> list[Measure]:
        """The names of each measure's columns in the summary."""
        return self._summarised[1]

    @cached_property
    def _summarised(self) -> tuple[pd.DataFrame, list[Measure]]:
        return summarise(self.conditions, self.participants)

    @cached_property
    def inspections(self) -> list[dict[str, Any]]:
        """A look inside the first participant of the first few conditions."""
        path = self.folder / "inspections.json"
        found: list[dict[str, Any]] = json.loads(path.read_bytes()) if path.exists() else []
        return found
