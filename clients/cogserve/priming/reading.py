"""Trial tables as demonstrations. A file needs only the columns that its task cannot do without."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from cogserve.data.reading import read_table
from cogserve.data.table import Table
from cogserve.priming import late_states
from cogserve.priming.conventions import Conventions
from cogserve.priming.steps import IDLE, RecordedSteps
from cogserve_api.arrays import GOES_ON, LARGEST_NUMBER, TERMINATED, TRUNCATED, Bools, Endings, Floats, Ints
from cogserve_api.options import OptionTable
from cogserve_api.v1.play_pb2 import TaskInfo

_PARTICIPANT = ("participant", "subject", "player")
_LATE_WHERE_KNOWN, _LATE_ELSEWHERE = 2, 10
"""Where choices may do little to the state, a choice that merely answers it can explain much of a change."""


@dataclass(frozen=True)
class Recordings:
    steps: RecordedSteps
    players: list[str]  # the name of each number in `steps.player`; files may share a name
    late: list[str]  # the files whose states were logged after the step, and have been put right

    def of(self, players: Sequence[int]) -> RecordedSteps:
        """Steps are in order of player, so each one's lie together."""
        bounds = (self.steps.player.searchsorted([player, player + 1]) for player in players)
        return RecordedSteps.joined([self.steps[first:end] for first, end in bounds])


@dataclass(frozen=True)
class Reader:
    task: TaskInfo
    conventions: Conventions
    options: OptionTable  # gains the option sets that the files show

    def read(self, paths: Sequence[str | Path]) -> Recordings:
        """A folder stands for the `trials.parquet` in it."""
        parts: list[RecordedSteps] = []
        players: list[str] = []
        late: list[str] = []
        for path in map(Path, paths):
            found = self._read_file(path / "trials.parquet" if path.is_dir() else path)
            episodes = parts[-1].episode[-1] + 1 if parts else 0
            steps = found.steps
            parts.append(replace(steps, player=steps.player + len(players), episode=steps.episode + episodes))
            players += found.players
            late += found.late
        steps = RecordedSteps.joined(parts)
        return Recordings(replace(steps, time=steps.time - steps.time.min() + 1), players, late)

    @property
    def is_continuous(self) -> bool:
        """Whether the task is one of control: a few actions steer a state of continuous features."""
        task = self.task
        continuous = bool(task.observation) and all(feature.continuous for feature in task.observation)
        return continuous and task.sequential and bool(task.actions)

    def _read_file(self, path: Path) -> Recordings:
        features = [feature.name for feature in self.task.observation]
        table = read_table(path, ["participant", "episode", "choice", "reward", *features])
        for name in (*features, "choice"):
            table.column(name)
        player, names = _players(table, path.stem)
        table, player, episode, follows = self._in_order(table, player)
        before = self._observations(table, features)
        sets = self._option_sets(table, path)
        last = np.append(np.diff(episode) != 0, True)
        ending = self._endings(table, episode, last)

        after, after_set = np.roll(before, -1, axis=0), np.where(last, sets, np.roll(sets, -1))
        known = ~last & np.roll(follows, -1)
        after[~known] = before[~known]
        if features and all(table.find(f"final_{name}") for name in features):
            final = np.column_stack([_numbers(table, f"final_{name}", blanks=True) for name in features])
            recorded = last & ~np.isnan(final).any(axis=1)
            after[recorded], known = final[recorded], known | recorded
        choice, reward = self._choices(table, sets), self._rewards(table, ending)
        time = np.arange(len(player)) - player.searchsorted(player, side="right")
        steps = RecordedSteps(
            player, episode, before, sets, choice, reward, ending, after, after_set, known, time
        )
        margin = _LATE_WHERE_KNOWN if self.conventions.balancing else _LATE_ELSEWHERE
        if self.is_continuous and late_states.are_late(steps, steps.actions(self.options), margin):
            steps = late_states.put_right(steps)
            kept, player = np.unique(steps.player, return_inverse=True)
            return Recordings(replace(steps, player=player), [names[each] for each in kept], [path.name])
        return Recordings(steps, names, [])

    def _in_order(self, table: Table, player: Ints) -> tuple[Table, Ints, Ints, Bools]:
        """The rows in order of play, with each one's player and episode, and whether it follows on."""
        if self.task.sequential and not table.find("episode", "step", "terminated"):
            table.column("episode")
        episode = _group(player, *(table.text(name) for name in ("phase", "episode") if table.find(name)))
        step = table.numbers("step") if table.find("step") else None
        # Where step numbers repeat, episodes share a name, and only the file's own order tells them apart.
        if step is None or pd.DataFrame({"episode": episode, "step": step}).duplicated().any():
            order = np.argsort(player, kind="stable")
        else:
            order = np.lexsort((step, episode))
        table, player = replace(table, cells=table.cells.iloc[order]), player[order]
        gap = np.ones(len(table) - 1) if step is None else np.diff(step[order])
        restarts = (np.diff(episode[order]) != 0) | (gap <= 0)
        for name in filter(table.find, ("terminated", "truncated")):
            restarts |= table.flags(name)[:-1]
        return table, player, np.append(0, restarts.cumsum()), np.append(False, ~restarts & (gap == 1))

    def _observations(self, table: Table, features: list[str]) -> Floats:
        observations = np.empty((len(table), len(features)))
        for column, name in enumerate(features):
            observations[:, column] = values = _numbers(table, name)
            largest = self.conventions.angles.get(name, np.inf)
            table.require(np.abs(values) <= largest, table.column(name), "an angle in radians")
        return observations

    def _endings(self, table: Table, episode: Ints, last: Bools) -> Endings:
        """Where the file does not say, an episode terminated unless it is as long as the task allows."""
        if table.find("terminated"):
            terminated = table.flags("terminated")
        elif table.find("truncated"):
            terminated = ~table.flags("truncated")
        else:
            terminated = (np.bincount(episode)[episode] != self.task.max_steps) | (not self.task.sequential)
        return np.select([~last, terminated], [GOES_ON, TERMINATED], TRUNCATED).astype(np.uint8)

    def _rewards(self, table: Table, ending: Endings) -> Floats:
        if self.conventions.rewards and not table.find("reward"):
            return np.where(ending == TERMINATED, *self.conventions.rewards[::-1])
        reward = _numbers(table, "reward")
        if self.task.bonus and table.find("bonus"):
            reward += np.nan_to_num(_numbers(table, "bonus", blanks=True))
        return reward

    def _option_sets(self, table: Table, path: Path) -> Ints:
        if self.task.actions and not self.task.attributes and not table.find("options"):
            return np.full(len(table), self.options.add(list(self.task.actions)))
        column = table.column("options")
        codes, cells = pd.factorize(table.text(column))
        named = self._named_sets(path) if any(cell.startswith("set-") for cell in cells) else {}
        numbers = np.array([named[cell] if cell in named else self._listed_set(cell) for cell in cells])
        expected = (
            "the name of a set in option_sets.parquet"
            if self.task.attributes
            else "a JSON list of the task's options"
        )
        table.require(numbers[codes] >= 0, column, expected)
        sets: Ints = numbers[codes]
        return sets

    def _listed_set(self, cell: str) -> int:
        try:
            labels = json.loads(cell)
        except (ValueError, RecursionError):
            return -1
        if self.task.attributes or not isinstance(labels, list):
            return -1
        labels = [
            str(label) for label in labels if label != self.conventions.idle or label in self.task.actions
        ]
        return self._add_set([_spelled_as(label, self.task.actions) for label in labels], None)

    def _named_sets(self, path: Path) -> dict[str, int]:
        """Long lists, and options with attributes, are kept in a table beside the trials."""
        table = read_table(path.with_name("option_sets.parquet"))
        labels, attributes = table.text("choice"), np.empty((len(table), len(self.task.attributes)))
        for column, feature in enumerate(self.task.attributes):
            attributes[:, column] = _numbers(table, feature.name)
        rows_of = pd.Series(labels).groupby(table.text("options")).indices
        return {
            str(name): self._add_set(labels[rows].tolist(), attributes[rows])
            for name, rows in rows_of.items()
        }

    def _add_set(self, labels: list[str], attributes: Floats | None) -> int:
        offered = not self.task.actions or set(labels) <= set(self.task.actions)
        return self.options.add(labels, attributes) if offered and 0 < len(labels) == len(set(labels)) else -1

    def _choices(self, table: Table, sets: Ints) -> Ints:
        said = table.text("choice")
        pair = _group(sets, said)
        positions = []
        for row in np.unique(pair, return_index=True)[1]:  # in order of first appearance
            labels, idle = self.options.labels[self.options.rows(sets[row])], self.conventions.idle
            known = [*labels, idle] if idle and idle not in labels else labels
            label = _spelled_as(said[row], known)
            if label not in known:
                expected = f"one of {', '.join(known[:12])}{', ...' * (len(known) > 12)}"
                table.require(pair != pair[row], table.column("choice"), expected)
            positions.append(labels.index(label) if label in labels else IDLE)
        choices: Ints = np.array(positions)[pair]
        return choices


def _players(table: Table, file_name: str) -> tuple[Ints, list[str]]:
    column = table.find(*_PARTICIPANT)
    names = table.text(column) if column else np.full(len(table), file_name, object)
    player = _group(names, table.text("condition", blanks=True)) if table.find("condition") else _group(names)
    return player, names[np.unique(player, return_index=True)[1]].tolist()


def _group(*columns: object) -> Ints:
    """A number for each combination of values, in order of first appearance."""
    frame = pd.DataFrame(dict(enumerate(columns)))
    return np.asarray(frame.groupby(list(frame.columns), sort=False).ngroup(), np.int64)


def _numbers(table: Table, name: str, blanks: bool = False) -> Floats:
    values = table.numbers(name, blanks=blanks)
    table.require(~(np.abs(values) > LARGEST_NUMBER / 2), table.column(name), "a number of an ordinary size")
    return values


def _spelled_as(word: str, labels: Sequence[str]) -> str:
    """The one label that differs from the word only in letter case, or else the word."""
    alike = [label for label in labels if label.casefold() == word.strip().casefold()]
    return alike[0] if len(alike) == 1 else word
