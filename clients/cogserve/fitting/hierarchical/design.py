"""Who is compared with whom: groups, covariates and conditions, as matrices."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import helmert

from cogserve_api.arrays import Floats


class Contrast(NamedTuple):
    """A sum of typical people, each with a sign and some levels or covariates."""

    term: str
    label: str
    ends: list[tuple[int, dict[str, str | float]]]
    from_reference: bool
    where: str  # completes "it is higher ..."
    change: str = ""  # if it is of a change between conditions: from which to which


@dataclass(frozen=True)
class Design:
    people: pd.DataFrame
    """A row for each participant. Categorical columns are groupings, and the others are covariates."""
    within: str | None = None
    conditions: list[str] = field(default_factory=lambda: [""])
    reference: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # on who was left out, and the like

    @cached_property
    def matrix(self) -> Floats:
        """A column of ones, and the others centred, so that the first effect is the median person's."""
        return np.column_stack([np.ones(len(self.people)), *map(self._coded, self.people)])

    @cached_property
    def condition_matrix(self) -> Floats:
        """A person has a coordinate for each column of this, and each parameter."""
        return np.column_stack([np.ones(len(self.conditions)), _evenly_apart(len(self.conditions))])

    def levels(self) -> dict[str, list[str]]:
        """Of every grouping, and of the conditions. The reference comes first."""
        found = {
            str(name): list(column.cat.categories)
            for name, column in self.people.items()
            if column.dtype == "category"
        }
        found |= {self.within: self.conditions} if self.within else {}
        return {
            name: sorted(levels, key=lambda level: level != self.reference.get(name))
            for name, levels in found.items()
        }

    def level_of(self, rows: pd.DataFrame, column: str) -> pd.Series:
        """For rows that each have a `participant`, and a `condition` if the design has those."""
        return rows.condition if column == self.within else rows.participant.map(self.people[column])

    def cell(self, settings: Mapping[str, str | float]) -> Floats:
        """The effects' weights for a person with these levels or covariates, and average in all else."""
        row = [np.ones(1)]
        for name in map(str, self.people):
            codes = self._coded(name)
            if name not in settings:
                row.append(np.zeros(codes.shape[1]))
            elif isinstance(setting := settings[name], str):
                row.append(codes[(self.people[name] == setting).argmax()])
            else:
                row.append(np.array([_in_two_deviations(setting, self.people[name])]))
        condition = np.eye(len(self.conditions))[0]
        if self.within is not None and self.within in settings:
            condition = self.condition_matrix[self.conditions.index(str(settings[self.within]))]
        return np.outer(condition, np.concatenate(row))

    def contrasts(self) -> Iterator[Contrast]:
        """Every pair of levels, every covariate, and what each does to a change between conditions."""
        between = [each for name in self.people for each in self._pairs(str(name))]
        within = list(self._pairs(self.within)) if self.within else []
        yield from between + within
        for one, other in product(between, within):
            (_, after), (_, before) = other.ends
            yield Contrast(
                f"{one.term}:{other.term}",
                f"{one.label}, in {other.label}",
                [(sign * also, end | condition) for sign, end in one.ends for also, condition in other.ends],
                one.from_reference and other.from_reference,
                one.where,
                "from {} to {}".format(*before.values(), *after.values()),
            )

    def _pairs(self, name: str) -> Iterator[Contrast]:
        if levels := self.levels().get(name):
            for low, high in combinations(levels, 2):
                ends: list[tuple[int, dict[str, str | float]]] = [(1, {name: high}), (-1, {name: low})]
                one, other = level_name(name, high), level_name(name, low)
                where = f"in {one} than in {other}"
                yield Contrast(f"{name}[{high}]", f"{one} minus {other}", ends, low == levels[0], where)
        else:
            middle, step = self.people[name].mean(), self.people[name].std()
            ends = [(sign, {name: middle + sign * step / 2}) for sign in (1, -1)]
            yield Contrast(name, f"one SD of {name}", ends, True, f"for one SD ({step:.3g}) more of {name}")

    def _coded(self, name: object) -> Floats:
        column = self.people[str(name)]
        if column.dtype != "category":
            return _in_two_deviations(column.to_numpy(), column)[:, None]
        codes = _evenly_apart(len(column.cat.categories))[column.cat.codes]
        return np.asarray(codes - codes.mean(axis=0))


def level_name(column: str, level: str) -> str:
    """A code such as `2` or `B` says little without its column."""
    return level if len(level) > 2 and level[0].isalpha() else f"{column} {level}"


def _evenly_apart(levels: int) -> Floats:
    """Rows that are each 1 from every other, so that all differences have the same prior."""
    return np.asarray(helmert(levels).T / np.sqrt(2))


def _in_two_deviations(values: Floats | float, column: pd.Series) -> Floats:
    """Two standard deviations are as far as two equal groups are apart."""
    return np.asarray((values - column.mean()) / (2 * column.std()))
