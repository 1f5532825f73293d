"""The tables of a recording, for a reader. The recorder may be running, or may have been killed."""

import logging
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from cogserve.browser.logbook import JOURNALS, Logbook
from cogserve.storage import folders
from cogserve.storage.display import Displayed
from cogserve_specs.base import InputError
from cogserve_specs.files import load
from cogserve_specs.recording import RecordingSpec


class Recording(Displayed):
    """The folder's own tables lag behind its journals, so these are made afresh, from a copy."""

    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.folder, self.manifest = folder, manifest
        try:
            spec = load(self.manifest["spec"], RecordingSpec)
        except InputError as error:  # such as a file of decks that is on another machine
            logging.getLogger("cogserve").warning(
                "cogserve: these tables are as the recorder last wrote them, since %s", error
            )
            spec = None
        if spec is None or not (folder / JOURNALS[0]).exists():
            self._read(folder)
            return
        with TemporaryDirectory(prefix="cogserve-") as scratch:
            for name in ("run.json", *JOURNALS):
                if (folder / name).exists():
                    shutil.copy(folder / name, scratch)
            Logbook(Path(scratch), spec)
            self._read(Path(scratch))

    def _read(self, folder: Path) -> None:
        self.participants, self.episodes = (
            _table(folder / name) for name in ("participants.csv", "episodes.csv")
        )
        self.trials, self.option_sets = (
            _table(folder / name) for name in ("trials.parquet", "option_sets.parquet")
        )

    def _shown(self) -> Iterator[str | pd.DataFrame]:
        yield f"A recording of {len(self.trials):,} steps"
        yield self.participants.loc[:, :"test_return"] if len(self.participants) else self.episodes


def _table(path: Path) -> pd.DataFrame:
    if not path.exists():
        return pd.DataFrame()
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    return folders.read_csv(path).astype({"condition": int})  # as in the trials
