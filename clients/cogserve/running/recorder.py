"""A cohort's rows on their way to disk. They are spilled in parts, so memory does not grow with the run."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cogserve.playing.loop import Episodes, Loop
from cogserve.playing.session import Session
from cogserve.running.trial_log import TrialLog, by_lane
from cogserve.running.trial_table import is_listed, name_of_set
from cogserve.storage.folders import replacing
from cogserve_api.arrays import AnyArray, Ints

_MOST_BYTES = 64 << 20
_BYTES_PER_CHUNK = 2000  # what Python and protobuf keep for each, however few its rows


class Recorder:
    """Each part is an Arrow file whose rows are in order of member, then time."""

    def __init__(self, session: Session, folder: Path, spills: int) -> None:
        """It drops what an interrupted attempt wrote after its first `spills`."""
        self.session, self.folder, self.spills = session, folder, spills
        self.phase: str | None = None
        self._trials: TrialLog | None = None
        self._episodes: list[Episodes] = []
        self._chunks: defaultdict[str, list[tuple[Ints, dict[str, AnyArray]]]] = defaultdict(list)
        self._bytes = self._sets_written = 0
        for part in folder.glob("*.arrow"):
            if spill_of(part) >= spills:
                part.unlink()

    @property
    def full(self) -> bool:
        return self._bytes + (self._trials.bytes if self._trials else 0) > _MOST_BYTES

    def trials_of(self, loop: Loop) -> TrialLog:
        """Where the loop's next turn goes."""
        self._trials = self._trials or TrialLog(loop.environment, loop.episode, loop.step)
        return self._trials

    def add_episodes(self, episodes: Episodes) -> None:
        self._episodes.append(episodes)
        self._bytes += _BYTES_PER_CHUNK + 2 * episodes.scores.nbytes

    def add(self, table: str, members: Ints, columns: dict[str, AnyArray]) -> None:
        self._chunks[table].append((members, columns))
        self._bytes += _BYTES_PER_CHUNK + 8 * len(members) * len(columns)

    def spill(self, member_of_lane: Ints | None = None) -> None:
        environment = self.session.environment
        if self._episodes:
            lanes, episode, scores, own = map(np.concatenate, zip(*self._episodes, strict=True))
            names = [*environment.task.measures, *self.session.agents.measures]
            measures = dict(zip(names, [*scores.T[2:], *own.T], strict=True))
            totals = {"episode": episode, "steps": scores[:, 0].astype(np.int32), "return": scores[:, 1]}
            self.add("episodes", lanes, totals | measures)
        tables = {name: _sorted(chunks) for name, chunks in self._chunks.items()}
        if self._trials:
            tables["trials"] = self._trials.stretches()
            self._write_option_sets()
        for name, (lanes, columns) in tables.items():
            keys = {"member": (lanes if member_of_lane is None else member_of_lane[lanes]).astype(np.int32)}
            if self.phase:
                keys["phase"] = pa.DictionaryArray.from_arrays(np.zeros(len(lanes), np.int32), [self.phase])
            self._write(name, pa.table(keys | columns))
        self._trials, self._episodes, self._chunks, self._bytes = None, [], defaultdict(list), 0
        self.spills += 1

    def _write_option_sets(self) -> None:
        task, options = self.session.environment.task, self.session.environment.options
        tables = []
        for number in range(self._sets_written, len(options)):
            if not is_listed(options, number):
                rows, names = options.rows(number), [feature.name for feature in task.attributes]
                labels = pa.array(options.labels[rows], pa.string())
                keys = {"options": pa.repeat(name_of_set(options, number), len(labels)), "choice": labels}
                tables.append(pa.table(keys | dict(zip(names, options.attributes[rows].T, strict=True))))
        self._sets_written = len(options)
        if tables:
            self._write("option_sets", pa.concat_tables(tables))

    def _write(self, name: str, table: Any) -> None:
        path = self.folder / f"{name}-{self.spills:06}.arrow"
        with replacing(path, durable=False) as scratch, pa.ipc.new_file(str(scratch), table.schema) as file:
            file.write_table(table)


def spill_of(path: Path) -> int:
    """The number that ends the name of a part, or of a checkpoint."""
    return int(path.stem.rpartition("-")[2])


def _sorted(chunks: list[tuple[Ints, dict[str, AnyArray]]]) -> tuple[Ints, dict[str, Any]]:
    lanes = np.concatenate([members for members, _ in chunks])
    order = by_lane(lanes)
    return lanes[order], {
        name: np.concatenate([each[name] for _, each in chunks])[order] for name in chunks[0][1]
    }
