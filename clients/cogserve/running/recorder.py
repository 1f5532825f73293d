"""A cohort's rows on their way to disk. They are spilled in parts, so memory does not grow with the run."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cogserve.folders import replacing
from cogserve.running.loop import Endings, Turn
from cogserve.running.session import Session
from cogserve.running.trial_table import by_lane, is_listed, name_of_set, trial_columns
from cogserve_api.arrays import AnyArray, Ints

_MOST_BYTES = 64 << 20
_BYTES_PER_CHUNK = 2000  # what Python and protobuf keep for each, however few its rows


class Recorder:
    """Each part is an Arrow file whose rows are in order of member, then time."""

    def __init__(self, session: Session, folder: Path, spills: int) -> None:
        """It drops what an interrupted attempt wrote after its first `spills`."""
        self.session, self.folder, self.spills = session, folder, spills
        self.phase: str | None = None
        self._turns: list[Turn] = []
        self._endings: list[Endings] = []
        self._chunks: defaultdict[str, list[tuple[Ints, dict[str, AnyArray]]]] = defaultdict(list)
        self._bytes = self._sets_written = 0
        task = session.environment.task
        self._row_bytes = 40 + 8 * (
            2 * len(task.observation) + len(task.outcomes) + task.forgone * len(task.actions)
        )
        for part in folder.glob("*.arrow"):
            if int(part.stem.rpartition("-")[2]) >= spills:
                part.unlink()

    @property
    def full(self) -> bool:
        return self._bytes > _MOST_BYTES

    def add_turn(self, turn: Turn) -> None:
        self._turns.append(turn)
        self._bytes += _BYTES_PER_CHUNK + len(turn.step) * self._row_bytes

    def add_endings(self, endings: Endings) -> None:
        self._endings.append(endings)
        self._bytes += _BYTES_PER_CHUNK + 2 * endings.scores.nbytes

    def add(self, table: str, members: Ints, columns: dict[str, AnyArray]) -> None:
        self._chunks[table].append((members, columns))
        self._bytes += _BYTES_PER_CHUNK + 8 * len(members) * len(columns)

    def spill(self, member_of_lane: Ints | None = None) -> None:
        environment = self.session.environment
        if self._endings:
            lanes, episode, scores, own = map(np.concatenate, zip(*self._endings, strict=True))
            names = [*environment.task.measures, *self.session.agents.measures]
            measures = dict(zip(names, [*scores.T[2:], *own.T], strict=True))
            self.add(
                "episodes",
                lanes,
                {"episode": episode, "steps": scores[:, 0].astype(np.int32), "return": scores[:, 1]}
                | measures,
            )
        tables = {name: _sorted(chunks) for name, chunks in self._chunks.items()}
        if self._turns:
            tables["trials"] = trial_columns(self._turns, environment.task, environment.options)
            self._write_option_sets()
        for name, (lanes, columns) in tables.items():
            keys = {"member": lanes if member_of_lane is None else member_of_lane[lanes]}
            if self.phase:
                keys["phase"] = pa.DictionaryArray.from_arrays(
                    np.zeros(len(lanes), np.int32), [self.phase], safe=False
                )
            self._write(
                name, pa.table(keys | {"member": keys["member"].astype(np.int32, copy=False)} | columns)
            )
        self._turns, self._endings, self._chunks, self._bytes = [], [], defaultdict(list), 0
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


def _sorted(chunks: list[tuple[Ints, dict[str, AnyArray]]]) -> tuple[Ints, dict[str, Any]]:
    lanes = np.concatenate([members for members, _ in chunks])
    order = by_lane(lanes)
    return lanes[order], {
        name: np.concatenate([each[name] for _, each in chunks])[order] for name in chunks[0][1]
    }
