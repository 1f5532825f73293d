"""A fit's design, from the columns that describe its people and from any second table of them."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cogserve.data.cells import name_key
from cogserve.data.choice_data import ChoiceData
from cogserve.data.codes import in_order
from cogserve.data.headers import HEADERS
from cogserve.data.reading import read_table
from cogserve.data.roles.people import values_of
from cogserve.fitting.hierarchical.design import Design
from cogserve.fitting.hierarchical.study import SPREAD, TYPICAL
from cogserve.wording import some_of
from cogserve_specs.base import InputError
from cogserve_specs.fit import Fit

_MOST_LEVELS = 12
_USUAL_REFERENCES = re.compile(r"healthy|(healthy)?controls?|ctrl|hc|placebo|sham|baseline|pre|before")


def design_of(spec: Fit, data: ChoiceData) -> tuple[ChoiceData, Design]:
    """The data without the people who lack a value that the design needs. Its notes name them."""
    known = data.people.loc[data.trials.participant.unique()]
    notes: list[str] = []
    if spec.people:
        known = _joined(known, spec, data, notes)
    people = pd.DataFrame(index=known.index)
    for name in [*spec.between, *spec.covariates]:
        column = _column(known, name)
        if any(name_key(name) == name_key(other) for other in (*people, spec.within or "", TYPICAL, SPREAD)):
            raise InputError(f"{name} is named twice in the design, or is a name that the results use")
        is_grouping = name in spec.between or not pd.api.types.is_numeric_dtype(column)
        people[name] = _labels(column) if is_grouping else column.astype(np.float64)
        if len(lacking := people.index[people[name].isna()]):
            notes.append(f"Left out, since they have no {name}: {_counted(lacking, len(known))}.")
    people = people.dropna()
    if len(people) < 2:
        raise InputError(
            " ".join(["A hierarchical fit needs at least two people, and this has fewer.", *notes])
        )
    for name in [name for name in people.columns if not pd.api.types.is_numeric_dtype(people[name])]:
        people[name] = pd.Categorical(people[name], _levels(name, people[name]))
    data = data.rows(data.trials.participant.isin(people.index).to_numpy())
    design = Design(people)
    if spec.within:
        design = Design(people, spec.within, _conditions(spec.within, data, notes))
    _check_separable(design)
    files = (*data.files, *([Path(spec.people)] if spec.people else []))
    data = replace(data, people=known.loc[people.index], notes=(*data.notes, *notes), files=files)
    return data, replace(design, reference=_references(spec, design), notes=tuple(notes))


def _joined(known: pd.DataFrame, spec: Fit, data: ChoiceData, notes: list[str]) -> pd.DataFrame:
    """Everybody must have a row, so that ids in another form can't silently drop people."""
    wanted, header = [*spec.between, *spec.covariates], data.columns.get("participant", "participant")
    table = read_table(str(spec.people), [*wanted, header])
    ids = table.text(header, *HEADERS.having("participant", table.columns))
    spelled = (lambda each: each) if known.index.isin(ids).all() else _loosely
    rows, people = pd.Index(map(spelled, ids)), pd.Index(map(spelled, known.index))
    if (twice := rows.duplicated() & rows.isin(people)).any():
        raise InputError(f"{spec.people} has several rows for {ids[twice][0]}; it takes one for each person")
    if (absent := ~people.isin(rows) | people.duplicated(keep=False)).any():
        raise InputError(
            f"{spec.people} has no row for {_counted(known.index[absent], len(known))}; its ids are "
            f"{some_of(list(ids), 4)}. To leave a person out, give them a row with empty cells"
        )
    if len(others := ids[~rows.isin(people)]):
        notes.append(f"Not among the choices, but in {Path(table.source).name}: {some_of(list(others), 4)}.")
    table = table.rows(np.flatnonzero(~rows.duplicated())[rows.unique().get_indexer(people)])
    for name in wanted:
        own = [header for header in known.columns if name_key(header) == name_key(name)]
        if column := table.find(name) if own else table.column(name):
            values = values_of(table, column)
            given = pd.Series(np.nan, known.index) if values is None else values.set_axis(known.index)
            for stated in (known[header].dropna() for header in own):
                if (_labels(stated) != _labels(given[stated.index])).any():
                    raise InputError(f"{spec.people} and the data differ on somebody's {name}; rename one")
            known = known.drop(columns=own).assign(**{name: given})
    return known


def _loosely(participant: str) -> str:
    """The same for `S007` and `s7`."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", participant.casefold())


def _column(known: pd.DataFrame, name: str) -> pd.Series:
    if found := [header for header in known.columns if name_key(header) == name_key(name)]:
        return known[name if name in found else found[0]]
    those = f"those that do are {some_of(list(known.columns))}" if len(known.columns) else "none does"
    raise InputError(
        f"no column named {name} has one value for each person ({those}). If it changes within people, use "
        "--within; if it is in another table, name that with --people"
    )


def _labels(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column.map("{:.15g}".format, na_action="ignore").astype("str")
    return column.astype("str")


def _levels(name: str, labels: pd.Series) -> list[str]:
    """`labels` has a value for each person in each of their levels."""
    counts = labels.value_counts()
    levels = in_order(counts.index)
    if len(levels) < 2:
        raise InputError(f"{name} is {levels[0]} for everybody, so there is nothing to compare")
    if len(levels) > _MOST_LEVELS:
        raise InputError(
            f"{name} has {len(levels):,} levels ({some_of(levels, 4)}), and at most {_MOST_LEVELS} can be "
            "compared. A number such as age goes in --covariates, and must hold only numbers"
        )
    if alike := [
        level for level in levels if sum(level.casefold() == other.casefold() for other in levels) > 1
    ]:
        raise InputError(
            f"{name} has the levels {' and '.join(alike[:2])}; spell them alike, or more differently"
        )
    if lone := [level for level in levels if counts[level] < 2]:
        raise InputError(
            f"only one person has {name} {lone[0]}, and a level needs two; merge it with another, or leave "
            f"it out with --where '{name}!={lone[0]}'"
        )
    return levels


def _conditions(name: str, data: ChoiceData, notes: list[str]) -> list[str]:
    cells = data.trials[["participant", "condition"]].drop_duplicates()
    levels, each = _levels(name, cells.condition), cells.groupby("participant", sort=False).size()
    if each.max() < 2:
        raise InputError(
            f"nobody has more than one {name}; to compare different people, use --between {name}"
        )
    if len(partial := each.index[each < len(levels)]):
        notes.append(f"Kept, although they lack a level of {name}: {_counted(partial, len(each))}.")
    return levels


def _check_separable(design: Design) -> None:
    for count, name in enumerate(design.people.columns, 1):
        if design.people[name].nunique() < 2:
            raise InputError(f"{name} is the same for everybody, so it can have no effect")
        matrix = Design(design.people.iloc[:, :count]).matrix
        if np.linalg.matrix_rank(matrix) < matrix.shape[1]:
            earlier = " and ".join(design.people.columns[: count - 1])
            raise InputError(
                f"{name} follows from {earlier} in these people, so their effects can't be told apart"
            )


def _references(spec: Fit, design: Design) -> dict[str, str]:
    """As stated, or else a level named like a control, or else the first."""
    levels = design.levels()
    found = {
        name: max(own, key=lambda level: bool(_USUAL_REFERENCES.fullmatch(name_key(level))))
        for name, own in levels.items()
    }
    for column, level in spec.reference.items():
        name = _among(column, levels, f"reference: {column} is not a column of levels in this design")
        found[name] = _among(level, levels[name], f"reference: {name} has no level {level}")
    return found


def _among(wanted: str, names: Iterable[str], complaint: str) -> str:
    if found := [name for name in names if name.casefold() == wanted.casefold()]:
        return found[0]
    raise InputError(f"{complaint}; there are {some_of(list(names)) or 'none'}")


def _counted(people: pd.Index, among: int) -> str:
    return f"{len(people):,} of the {among:,} people ({some_of(list(people), 4)})"
