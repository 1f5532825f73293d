"""Tables with a row for each step of any task. One needs only the columns that its task cannot do without."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from cogserve.data.coded import Coded, groups
from cogserve.data.codes import Options
from cogserve.data.headers import HEADERS, Headers, names
from cogserve.data.roles.offers import OptionSet, listed_set, named_sets
from cogserve.data.roles.order import find_participants
from cogserve.data.roles.shown import was_shown
from cogserve.data.sheet import Sheet
from cogserve.data.table import Table
from cogserve.priming.conventions import Conventions
from cogserve.priming.observations import WHOLE, Observations, needed, ordinary_numbers
from cogserve.priming.steps import IDLE, RecordedSteps, times_of
from cogserve.wording import some_of
from cogserve_api.arrays import GOES_ON, TERMINATED, TRUNCATED, Bools, Endings, Floats, Ints
from cogserve_api.options import OptionTable
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_specs.base import InputError

_ENDINGS = ("terminated", "truncated", "done")
_ROLES = ("participant", "episode", "step", "choice", "reward", "options", *_ENDINGS, WHOLE)
_HEADERS = HEADERS.plus(
    choice=names("a act"),
    reward=names("reward rewards rew r"),
    episode=names("episode ep rollout trajectory", "", "id number index"),
    step=names("step timestep t frame"),
    terminated=names("terminated terminal", "is"),
    truncated=names("truncated"),
    done=names("done"),
    options=names("options"),
)


def is_step_table(table: Table) -> bool:
    marks = table.find("episode", "step", "terminated", "options")
    return bool(marks and table.find("choice") and table.find("reward")) and "file_row" not in table.cells


def step_headers(task: TaskInfo) -> Headers:
    return _HEADERS.plus(feature=[feature.name for feature in task.observation])


class StepTable:
    """Its rows are put in the order of play as it is made."""

    def __init__(
        self, table: Table, task: TaskInfo, conventions: Conventions, named: Mapping[str, str]
    ) -> None:
        roles = [*_ROLES, *(each.name for each in task.observation), *(each.name for each in task.readings)]
        if strange := [role for role in named if role not in roles]:
            raise InputError(f"priming.columns: {strange[0]} is no role; here they are {some_of(roles, 20)}")
        self.sheet, self.task, self.conventions = Sheet(table, named, step_headers(task)), task, conventions
        self.observations = Observations(self.sheet, task, conventions)
        self.choice = needed(table, "choice", self.sheet.first("choice"))
        self.players = self._find_players()
        self.marks = {role: column for role in _ENDINGS if (column := self.sheet.first(role))}
        self.episode, self.follows = self._put_in_order()

    def steps(self, options: OptionTable) -> RecordedSteps:
        before, sets, player = self.observations.values(), self._option_sets(options), self.sheet.people()
        last = np.append(np.diff(self.episode) != 0, True)
        ending, after_set = self._endings(last), np.where(last, sets, np.roll(sets, -1))
        after, known = self._what_followed(before, last)
        choice, reward = self._choices(sets, options), self._rewards(ending)
        return RecordedSteps(
            player=player,
            episode=self.episode,
            before=before,
            before_set=sets,
            choice=choice,
            reward=reward,
            ending=ending,
            after=after,
            after_set=after_set,
            after_known=known,
            time=times_of(player),
        )

    def _find_players(self) -> list[str]:
        """Those of different conditions are different players, even under one name."""
        sheet = self.sheet
        find_participants(sheet)
        ids = sheet.found.coded("participant", blanks=False)
        if column := sheet.table.find("condition"):
            player = groups(ids.codes, sheet.table.coded(column).codes)
            sheet.put("participant", Coded(player, list(map(str, range(player.max() + 1)))))
        return [ids.values[code] for code in ids.codes[np.unique(sheet.people(), return_index=True)[1]]]

    def _put_in_order(self) -> tuple[Ints, Bools]:
        """Each row's episode, and whether it follows on from the row above."""
        sheet, player = self.sheet, self.sheet.people()
        dividers = filter(None, (sheet.table.find("phase"), sheet.first("episode")))
        episode = groups(player, *(sheet.table.coded(column, blanks=False).codes for column in dividers))
        step = sheet.table.numbers(column) if (column := sheet.first("step", self._counts_steps)) else None
        # Where step numbers repeat, episodes share a name, and only the file's own order tells them apart.
        if step is None or pd.DataFrame({"episode": episode, "step": step}).duplicated().any():
            order = np.argsort(player, kind="stable")
        else:
            order = np.lexsort((step, episode, player))
        sheet.keep(order)
        gap = np.ones(len(sheet) - 1) if step is None else np.diff(step[order])
        restarts = (np.diff(episode[order]) != 0) | (gap <= 0)
        for column in self.marks.values():
            restarts |= sheet.table.flags(column)[:-1]
        if self._rows_stand_alone():
            restarts[:] = True
            sheet.notes.append(
                "Nothing marks its episodes, so what followed each row is taken to be unknown."
            )
        return np.append(0, restarts.cumsum()), np.append(False, ~restarts & (gap == 1))

    def _counts_steps(self, column: str) -> bool:
        """Unlike a `t` that is the time."""
        gaps = np.diff(self.sheet.table.numbers(column, only=False))
        return column.casefold() == "step" or 2 * int(np.sum(gaps == 1)) > len(gaps)

    def _rows_stand_alone(self) -> bool:
        return self.task.sequential and self.sheet.used.keys().isdisjoint({"episode", "step", *_ENDINGS})

    def _what_followed(self, before: Floats, last: Bools) -> tuple[Floats, Bools]:
        """The observation after each step, or else the one before it, and whether it is known."""
        table, known = self.sheet.table, ~last & np.roll(self.follows, -1)
        after = np.where(known[:, None], np.roll(before, -1, axis=0), before)
        finals = [table.find(f"final_{feature.name}") for feature in self.task.observation]
        if places := [place for place, column in enumerate(finals) if column]:
            final = np.column_stack([ordinary_numbers(table, each, blanks=True) for each in finals if each])
            recorded = last & ~np.isnan(final).any(axis=1)
            after[np.ix_(np.flatnonzero(recorded), np.array(places))] = final[recorded]
            known |= recorded & all(finals)
        return after, known

    def _endings(self, last: Bools) -> Endings:
        """Where the file does not say, an episode terminated unless it is as long as the task allows."""
        flags = {role: self.sheet.table.flags(column) for role, column in self.marks.items()}
        if "terminated" in flags:
            terminated = flags["terminated"]
        elif "truncated" in flags:
            terminated = ~flags["truncated"]
        else:
            ran_out = (np.bincount(self.episode)[self.episode] == self.task.max_steps) & self.task.sequential
            terminated = ~ran_out & flags.get("done", not self._rows_stand_alone())
        return np.select([~last, terminated], [GOES_ON, TERMINATED], TRUNCATED).astype(np.uint8)

    def _rewards(self, ending: Endings) -> Floats:
        sheet, table, usual = self.sheet, self.sheet.table, self.conventions.rewards
        if not (column := sheet.first("reward")) and usual:
            return np.where(ending == TERMINATED, *usual[::-1])
        column = needed(table, "reward", column or sheet.first("net") or sheet.first("payoff"))
        reward = ordinary_numbers(table, column, blanks=self.task.withheld)
        if self.task.bonus and (bonus := table.find("bonus")):
            reward = reward + np.nan_to_num(ordinary_numbers(table, bonus, blanks=True))
        if self.task.withheld and (feedback := table.find("feedback")):
            reward = np.where(was_shown(table, feedback), reward, np.nan)
        return reward

    def _option_sets(self, options: OptionTable) -> Ints:
        task, table, column = self.task, self.sheet.table, self.sheet.first("options")
        if task.actions and not task.attributes and not column:
            return np.full(len(table), options.add(list(task.actions)))
        cells = table.coded(column := needed(table, "options", column), blanks=False)
        named = (
            named_sets(Path(table.source)) if any(cell.startswith("set-") for cell in cells.values) else {}
        )
        sets = cells.each(lambda cell: self._add(named.get(cell) or listed_set(cell), options), np.int64)
        listed = "a JSON list of the task's options"
        table.require(
            sets >= 0, column, "the name of a set in option_sets.parquet" if task.attributes else listed
        )
        return sets

    def _add(self, offered: OptionSet | None, options: OptionTable) -> int:
        """The number of the set, or -1 if the task could not have offered it."""
        task, idle = self.task, self.conventions.idle
        if offered is None or any(feature.name not in offered.attributes for feature in task.attributes):
            return -1
        labels = [label for label in offered.labels if label != idle or label in task.actions]
        if task.actions:
            labels = [label or "" for label in map(Options.listed(task.actions).label_of, labels)]
        if not all(labels) or not 0 < len(labels) == len(set(labels)):
            return -1
        attributes = [offered.attributes[feature.name] for feature in task.attributes]
        return options.add(labels, np.column_stack(attributes) if attributes else None)

    def _choices(self, sets: Ints, options: OptionTable) -> Ints:
        said, idle = self.sheet.table.coded(self.choice, blanks=False), self.conventions.idle
        if self.task.actions:
            actions = Options.named_or_numbered(self.task.actions, said.values, self.sheet.notes)
            said = said.map(lambda word: actions.label_of(word) or word)
        pair, positions = groups(sets, said.codes), []
        for row in np.unique(pair, return_index=True)[1]:  # in order of first appearance
            labels, word = options.labels[options.rows(sets[row])], said.values[said.codes[row]]
            known = Options.listed([*labels, idle] if idle and idle not in labels else labels)
            if (label := known.label_of(word)) is None:
                self.sheet.table.require(pair != pair[row], self.choice, known.expected)
            positions.append(labels.index(label) if label in labels else IDLE)
        choices: Ints = np.array(positions)[pair]
        return choices
