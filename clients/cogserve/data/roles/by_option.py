"""Columns that give a number for each option: payoffs seen and unseen, means, chances and attributes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cogserve.data.cells import name_key
from cogserve.data.choice_data import ChoiceData
from cogserve.data.coded import groups
from cogserve.data.codes import Options
from cogserve.data.roles.amounts import by_option_columns
from cogserve.data.roles.lookalikes import ROUNDING
from cogserve.data.sheet import Sheet, option
from cogserve.data.table import check_size
from cogserve.wording import some_of
from cogserve_api.arrays import Bools, Floats, Ints

ATTRIBUTE = "attribute."
PREFIXES = {"forgone": "payoff_", "means": "mean_", "payoffs": "scheduled_"}
"""With an option's label, the headers in our own tables."""


class ByOption:
    """Adds to a data set the arrays that have a column for each of its labels."""

    def __init__(self, sheet: Sheet, options: Options, places: Ints | None, action: Ints) -> None:
        self.sheet, self.options, self.places = sheet, options, places
        self.chosen = np.arange(len(sheet)), action

    def find_rewards(self) -> None:
        """Where there is no column of rewards, each is in the chosen option's column."""
        sheet = self.sheet
        if (
            not np.isnan(sheet.found.numbers("reward", blanks=True)).all()
            or "net" in sheet.used
            or "win" in sheet.used
        ):
            return
        if not any(sheet.named.get(role) for role in ("payoffs", "forgone")):
            self._name_the_family()
        role = "payoffs" if sheet.named.get("payoffs") else "forgone"
        sheet.put("reward", self._spread(role, columns := sheet.listed(role))[self.chosen], columns[0])
        seen = (
            f"; if the others were shown too, give {option('forgone', *columns)}" if role == "payoffs" else ""
        )
        sheet.notes.append(f"Each payoff is the chosen option's in {some_of(columns, 4)}{seen}.")

    def shows_every_option(self) -> bool:
        """Whether there are columns for each, which show that everybody had them all."""
        roles = [
            role for role in self.sheet.named if role in (*PREFIXES, "chances") or role.startswith(ATTRIBUTE)
        ]
        ours = {PREFIXES["forgone"] + label for label in self.options.labels}
        return (
            any(len(self.sheet.listed(role)) > 1 for role in roles) or ours <= self.sheet.table.cells.keys()
        )

    def added_to(self, data: ChoiceData) -> ChoiceData:
        sheet, attributes = self.sheet, dict(data.attributes)
        for role in (role for role in sheet.named if role.startswith(ATTRIBUTE) and sheet.named[role]):
            values = self._spread(role, columns := sheet.listed(role))
            sheet.table.require(
                ~(np.isnan(values) & data.offered()).any(axis=1), columns[0], "a number for each option"
            )
            attributes[role.removeprefix(ATTRIBUTE)] = np.nan_to_num(values)
        means, payoffs = self._read("means"), self._read("payoffs")
        if means is None and (chances := self._read("chances")) is not None:
            means = as_means(sheet, chances, data.trials.reward.to_numpy(), data.stimulus_numbers())
        if payoffs is not None and (differs := self._differs(payoffs)).mean() > 0.5:
            sheet.notes.append(
                f"On {differs.sum():,} trials the reward is not the chosen one of {sheet.used['payoffs']}."
            )
        return replace(
            data,
            attributes=attributes,
            forgone=self._forgone(data),
            payoffs=payoffs,
            means=means,
            best=self._best(),
        )

    def _name_the_family(self) -> None:
        sheet, [first, *others] = self.sheet, by_option_columns(self.sheet) or [{}]
        if others or not self._by_ending(list(first.values())):
            advice = f"list them in the order of the options, as in {option('payoffs', *first.values())}"
            problem = f"{some_of([*first.values()], 4)} may hold each option's payoff"
            raise sheet.refusal(problem, f"{advice}, or name one column with --columns net=NAME")
        is_ours = all(column.startswith(PREFIXES["forgone"]) for column in first.values())
        sheet.named["forgone" if is_ours else "payoffs"] = "+".join(first.values())

    def _read(self, role: str) -> Floats | None:
        sheet = self.sheet
        if role in sheet.named:
            return self._spread(role, sheet.listed(role)) if sheet.named[role] else None
        columns = [PREFIXES.get(role, "") + label for label in self.options.labels]
        if (
            role not in PREFIXES
            or not (sheet.is_own or role == "forgone")
            or set(columns) - set(sheet.table.cells)
        ):
            return None
        values = np.column_stack(
            [sheet.table.numbers(column, blanks=True, only=sheet.is_own) for column in columns]
        )
        if not sheet.is_own:
            if self._differs(values).any():
                return None
            unseen = f"--columns forgone=,payoffs={'+'.join(columns)}"
            sheet.notes.append(
                f"{some_of(columns, 4)} are read as shown on each trial; {unseen} says that they were not."
            )
        sheet.use(role, *columns)
        return values

    def _forgone(self, data: ChoiceData) -> Floats | None:
        sheet = self.sheet
        single = sheet.candidates("forgone")
        if len(single) == 1 and ("forgone" in sheet.named or (data.offered().sum(axis=1) == 2).all()):
            others = data.offered().copy()
            others[self.chosen] = False
            others |= ~others.any(axis=1, keepdims=True) & (len(data.labels) == 2)
            paid = sheet.table.numbers(sheet.use("forgone", single[0]), blanks=True)
            advice = "with more than two options, give a column for each, joined by +"
            is_pair = (others.sum(axis=1) == 1) | (len(data.labels) == 2)
            sheet.table.require(
                is_pair | np.isnan(paid), single[0], "one other option for it to belong to", advice
            )
            values = np.where(others, paid[:, None], np.nan)
        elif (found := self._read("forgone")) is None:
            return None
        else:
            values, advice = found, "list the columns in the order of the options"
            column = sheet.used["forgone"].split("+")[0]
            sheet.table.require(
                ~self._differs(values), column, "the reward in the chosen option's column", advice
            )
        values[self.chosen] = np.nan
        shown = data.shown_rewards()
        values[np.isnan(shown)] = np.nan
        if np.isnan(values).all():
            return None
        values[self.chosen] = shown
        return values

    def _best(self) -> Bools | None:
        if not (column := self.sheet.first("best")):
            return None
        best = self.options.positions(self.sheet.table.coded(column))
        self.sheet.table.require(
            (best >= 0) | ~self.sheet.table.filled(column), column, self.options.expected
        )
        return np.asarray(best[:, None] == np.arange(len(self.options.labels)))

    def _differs(self, payoffs: Floats) -> Bools:
        return np.asarray(
            np.abs(payoffs[self.chosen] - self.sheet.found.numbers("reward", blanks=True)) > ROUNDING
        )

    def _spread(self, role: str, columns: list[str]) -> Floats:
        """They line up with the columns of offers, or else with the options."""
        sheet, labels = self.sheet, self.options.labels
        is_new = role not in sheet.used
        sheet.use(role, *columns)
        check_size(sheet.table.source, len(sheet), len(labels))
        name_options = self._by_ending(columns) and min(map(len, labels)) > 1
        if self.places is not None and len(columns) == self.places.shape[1] and not name_options:
            spread = np.full((len(sheet), len(labels) + 1), np.nan)
            np.put_along_axis(spread, self.places, self._numbers(columns), axis=1)
            return spread[:, :-1]
        if len(columns) != len(labels):
            problem = f"{role} has {len(columns)} column(s) for {len(labels)} options ({some_of(labels, 6)})"
            raise sheet.refusal(
                problem, "give one for each, joined by +, or list all the options with --options"
            )
        if not (by_ending := self._by_ending(columns)) and is_new:
            pairs = [f"{column} to {label}" for column, label in zip(columns, labels, strict=True)]
            sheet.notes.append(f"The columns of {role} go with the options in order: {some_of(pairs, 4)}.")
        return self._numbers(by_ending or columns)

    def _by_ending(self, columns: list[str]) -> list[str]:
        """In the order of the labels, if each header ends in one of them."""
        ending = [
            [c for c in columns if name_key(c).endswith(name_key(label))] for label in self.options.labels
        ]
        ordered = [min(found, key=len) for found in ending if found]
        return ordered if sorted(ordered) == sorted(columns) and len(ordered) == len(ending) else []

    def _numbers(self, columns: list[str]) -> Floats:
        return np.column_stack([self.sheet.table.numbers(column, blanks=True) for column in columns])


def as_means(sheet: Sheet, chances: Floats, rewards: Floats, stimulus: Ints) -> Floats:
    """From chances of the higher of the two payoffs that the person met with that stimulus."""
    chances = chances / (100 if np.nanmax(chances, initial=0) > 1 else 1)
    column = sheet.used["chances"].split("+")[0]
    sheet.table.require(
        ~((chances < 0) | (chances > 1)).any(axis=1), column, "chances from 0 to 1, or to 100"
    )
    low, high = np.zeros((2, len(rewards)))
    for unit in (sheet.people(), groups(sheet.people(), stimulus)):
        own_low, own_high = (
            pd.Series(rewards).groupby(unit).transform(end).to_numpy() for end in ("min", "max")
        )
        if not (low.any() or high.any()):  # somebody who met one payoff had 0 as the other, or else 1
            low, high = np.fmin(own_low, 0), np.where(np.nan_to_num(own_low) == 0, 1, np.fmax(own_high, 0))
        low, high = (
            np.where(own_low < own_high, own, end) for own, end in ((own_low, low), (own_high, high))
        )
    return np.asarray(low[:, None] + chances * (high - low)[:, None])
