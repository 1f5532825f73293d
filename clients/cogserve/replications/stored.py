"""The tables of a finished replication."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from cogserve.storage import folders
from cogserve.storage.display import Displayed
from cogserve.storage.results import Results


class Replication(Displayed):
    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.folder, self.manifest = folder, manifest
        self.claims = folders.read_csv(folder / "claims.csv")

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table of the study, by name."""
        return {path.stem: folders.read_csv(path) for path in sorted(self.folder.glob("*.csv"))}

    @cached_property
    def runs(self) -> dict[str, Results]:
        """Each of its experiments, by name."""
        found = sorted(path.parent for path in self.folder.glob("*/**/run.json"))
        return {folder.relative_to(self.folder).as_posix(): Results(folder) for folder in found}

    def _shown(self) -> Iterator[str | pd.DataFrame]:
        yield f"Replication of {self.manifest['study']}"
        yield self.claims.filter(["claim", "published", "ours", "low", "high", "control_value", "verdict"])

    def _tables(self) -> list[str]:
        return ["claims", "tables", "runs"]
