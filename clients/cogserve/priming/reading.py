"""Recorded play as demonstrations, through the same tables, headers and task readers as fits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from cogserve.data.reading import likeliest, read_tables, split_suffix
from cogserve.priming import late_states, reactions
from cogserve.priming.conventions import Conventions
from cogserve.priming.from_choices import as_steps, read_as_played
from cogserve.priming.step_tables import StepTable, is_step_table, step_headers
from cogserve.priming.steps import RecordedSteps
from cogserve_api.options import OptionTable
from cogserve_api.v1.play_pb2 import TaskInfo

_LATE_WHERE_KNOWN, _LATE_ELSEWHERE = 2, 10
"""Margins for `are_late`: on a task whose choices are known to move its state at once, and on any other.

Where choices do little to the state, one that merely answers it can explain much of a change.
"""


@dataclass(frozen=True)
class Recordings:
    steps: RecordedSteps
    players: list[str]  # the name of each number in `steps.player`; files may share a name
    notes: list[str]  # on how the files were understood
    _reactions: dict[int, reactions.Reaction] = field(default_factory=dict)

    def of(self, players: Sequence[int]) -> RecordedSteps:
        """Steps are in order of player, so each one's lie together."""
        bounds = (self.steps.player.searchsorted([player, player + 1]) for player in players)
        return RecordedSteps.joined([self.steps[first:end] for first, end in bounds])

    def reaction(self, player: int, options: OptionTable) -> reactions.Reaction:
        if player not in self._reactions:
            own = self.of([player])
            self._reactions[player] = reactions.reaction_of(own, own.actions(options))
        return self._reactions[player]


@dataclass(frozen=True)
class Reader:
    task: TaskInfo
    conventions: Conventions
    options: OptionTable  # gains the option sets that the files show
    columns: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None

    def read(self, paths: Sequence[str | Path]) -> Recordings:
        parts: list[RecordedSteps] = []
        players: list[str] = []
        notes: list[str] = []
        for path in map(Path, paths):
            found = self._read_file(file_of(path))
            episodes = parts[-1].episode[-1] + 1 if parts else 0
            steps = found.steps
            parts.append(replace(steps, player=steps.player + len(players), episode=steps.episode + episodes))
            players += found.players
            notes += [f"{path.name}: {note}" for note in found.notes]
        steps = RecordedSteps.joined(parts)
        return Recordings(replace(steps, time=steps.time - steps.time.min() + 1), players, notes)

    @property
    def is_continuous(self) -> bool:
        """Whether the task is one of control: a few actions steer a state of continuous features."""
        task = self.task
        continuous = bool(task.observation) and all(feature.continuous for feature in task.observation)
        return continuous and task.sequential and bool(task.actions)

    def _read_file(self, path: Path) -> Recordings:
        played, keys = self.conventions.trials_of, step_headers(self.task).keys
        tables = [] if played and path.is_dir() else read_tables(path, keys, self.encoding)
        if played and not any(map(is_step_table, tables)):
            data = read_as_played(path, played, self.task, self.columns, self.encoding)
            return Recordings(
                as_steps(data, self.task, self.options), list(data.people.index), list(data.notes)
            )
        chosen = replace(likeliest(tables, keys), title=split_suffix(path)[0].name)
        table = StepTable(chosen, self.task, self.conventions, self.columns)
        steps, names, notes = table.steps(self.options), table.players, table.sheet.notes
        margin = _LATE_WHERE_KNOWN if self.conventions.balancing else _LATE_ELSEWHERE
        if self.is_continuous and late_states.are_late(steps, steps.actions(self.options), margin):
            steps = late_states.put_right(steps)
            kept, player = np.unique(steps.player, return_inverse=True)
            steps, names = replace(steps, player=player), [names[each] for each in kept]
            notes.append(
                "It holds the state after each choice, so each was paired with the next row's choice."
            )
        return Recordings(steps, names, notes)


def file_of(path: Path) -> Path:
    """A results folder stands for its trial table."""
    return table if (table := path / "trials.parquet").is_file() else path
