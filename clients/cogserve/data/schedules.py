"""A task's schedule, from a file with a row for each trial."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cogserve.data.cells import FLAGS, name_key
from cogserve.data.codes import Options
from cogserve.data.reading import read_table
from cogserve.data.table import ROW_NAMES
from cogserve.wording import some_of
from cogserve_api.arrays import Bools, Floats
from cogserve_api.features import SET_SIZE, STIMULUS
from cogserve_specs.base import InputError
from cogserve_specs.tasks.bandit import BanditSpec
from cogserve_specs.tasks.changes import MOST_SCHEDULED
from cogserve_specs.tasks.two_step import ENDS, TwoStepSpec

_PAYING = ("payoff", "chance")
_TRANSITIONS = FLAGS | {"common": True, "rare": False}


def read_bandit_schedule(task: BanditSpec) -> dict[str, Any]:
    file = _ScheduleFile(str(task.schedule_file), (STIMULUS, SET_SIZE, "forced", "feedback"))
    table, schedule, offered = file.table, file.payouts(), file.offered()
    if column := file.take(STIMULUS):
        schedule[STIMULUS] = table.text(column).tolist()
    if column := file.take(SET_SIZE):
        schedule["observation"] = {SET_SIZE: table.numbers(column).tolist()}
    if column := file.take("feedback"):
        schedule["feedback"] = table.flags(column).tolist()
    attributes = {}
    for name in file.attribute_names():
        values = file.by_option(name)
        for label, has_value in zip(file.labels, (~(np.isnan(values) & offered)).T, strict=True):
            table.require(has_value, table.column(f"{name}_{label}"), "a number")
        attributes[name] = np.nan_to_num(values).tolist()
    if column := file.take("forced"):
        options = Options.listed(file.labels)
        forced = options.positions(table.coded(column))
        is_offered = (forced >= 0) & offered[np.arange(len(table)), forced]
        table.require(
            is_offered | ~table.filled(column), column, f"a blank or {options.expected}, if it is on offer"
        )
        offered = np.where(forced[:, None] < 0, offered, forced[:, None] == np.arange(len(file.labels)))
    file.refuse_the_rest()
    return {
        "schedule": schedule
        | {"attributes": attributes}
        | ({} if offered.all() else {"offered": offered.tolist()})
    }


def read_two_step_schedule(task: TwoStepSpec) -> dict[str, Any]:
    file = _ScheduleFile(str(task.schedule_file), ("common",), ENDS)
    if len(file.labels) != len(ENDS):
        raise InputError(
            f"{file.table.source} needs four options, as in {', '.join(f'chance_{end}' for end in ENDS)}"
        )
    schedule = file.payouts()
    for label, is_offered in zip(file.labels, file.offered().T, strict=True):
        file.table.require(
            is_offered, file.table.column(*(f"{stem}_{label}" for stem in _PAYING)), "a number"
        )
    if column := file.take("common"):
        schedule["crossed"] = (~file.table.flags(column, words=_TRANSITIONS)).tolist()
    file.refuse_the_rest()
    return {"schedule": schedule}


class _ScheduleFile:
    """Its rows in order, and which of its columns have been understood."""

    def __init__(self, path: str, optional: Sequence[str], usual: Sequence[str] = ()) -> None:
        self.table, self.optional = read_table(path, ("trial", "schedule", *optional)), optional
        if len(self.table) > MOST_SCHEDULED:
            raise InputError(f"{path} is over the limit of {MOST_SCHEDULED:,} entries")
        self.left = [column for column in self.table.columns if column != ROW_NAMES]
        parts = (column.replace(" ", "_", "_" not in column).partition("_") for column in self.left)
        self.labels = list(
            dict.fromkeys(label for stem, _, label in parts if name_key(stem) in _PAYING and label)
        )
        if set(map(name_key, self.labels)) == set(map(name_key, usual)):
            self.labels = list(usual)
        if not self.labels:
            raise InputError(
                f"{path} needs a payoff_LABEL or chance_LABEL column for each option: "
                + self.table.describe_columns()
            )
        which = (
            self.table.coded(column, blanks=False).codes
            if (column := self.take("schedule"))
            else np.zeros(len(self.table), np.int64)
        )
        trial = self.table.numbers(column) if (column := self.take("trial")) else np.arange(len(which))
        order = np.lexsort([trial, which])
        self.table, self.lengths = self.table.rows(order), np.bincount(which).tolist()
        is_new = np.append(True, (np.diff(trial[order]) != 0) | (np.diff(which[order]) != 0))
        self.table.require(
            is_new, column or "", "each trial once", "a column named schedule tells several apart"
        )
        self.payoffs, self.chances = map(self.by_option, _PAYING)

    def take(self, name: str) -> str | None:
        if (column := self.table.find(name)) in self.left:
            self.left.remove(column)
        return column

    def by_option(self, name: str) -> Floats:
        """NaN where a cell is blank, and throughout for an option without such a column."""
        columns = [self.take(f"{name}_{label}") for label in self.labels]
        nothing = np.full(len(self.table), np.nan)
        return np.column_stack(
            [self.table.numbers(column, blanks=True) if column else nothing for column in columns]
        )

    def offered(self) -> Bools:
        offered = np.asarray(~(np.isnan(self.payoffs) & np.isnan(self.chances)))
        first = self.table.column(*(f"{stem}_{self.labels[0]}" for stem in _PAYING))
        self.table.require(offered.any(axis=1), first, "some option to be on offer")
        return offered

    def payouts(self) -> dict[str, Any]:
        """A chance alone pays 1, and a payoff alone is sure."""
        table, offered = self.table, self.offered()
        for label, chances, is_offered in zip(self.labels, self.chances.T, offered.T, strict=True):
            columns = [column for stem in _PAYING if (column := table.find(f"{stem}_{label}"))]
            for column in columns:
                table.require(
                    table.filled(column) == is_offered,
                    column,
                    f"a number, as in {' and '.join(columns)} together",
                )
            table.require(~((chances < 0) | (chances > 1)), columns[-1], "a chance from 0 to 1")
        schedule = {
            "options": self.labels,
            "payoffs": (np.nan_to_num(self.payoffs, nan=1) * offered).tolist(),
        }
        if not np.isnan(self.chances).all():
            schedule["chances"] = np.nan_to_num(self.chances, nan=1).tolist()
        return schedule | ({"lengths": self.lengths} if len(self.lengths) > 1 else {})

    def attribute_names(self) -> list[str]:
        """Those that have a column for every option."""
        ending = f"_{self.labels[0]}".casefold()
        names = [column[: -len(ending)] for column in self.left if column.casefold().endswith(ending)]
        return [
            name
            for name in names
            if name and all(self.table.find(f"{name}_{label}") for label in self.labels)
        ]

    def refuse_the_rest(self) -> None:
        if self.left:
            known = ", ".join(["payoff_LABEL", "chance_LABEL", "trial", "schedule", *self.optional])
            raise InputError(
                f"{self.table.source}: a schedule has no use for {some_of(self.left)}; it takes {known}"
            )
