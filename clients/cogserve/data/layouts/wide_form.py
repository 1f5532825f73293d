"""Tables with a row for each participant and a column for each trial, in one file or several."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from cogserve.data.cells import readings
from cogserve.data.coded import Coded
from cogserve.data.formats.header import has_no_header
from cogserve.data.headers import HEADERS, MONEY, Headers
from cogserve.data.table import ROW_NAMES, Origin, Table
from cogserve.wording import some_of
from cogserve_specs.base import InputError

_NUMBERED = re.compile(r"(\D*?)[\s_.]*(\d{1,9})")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SHORT_ROLES = {"wi": "win", "lo": "loss", "ch": "choice"}


class Block(NamedTuple):
    """The columns that hold one thing, in the order of the trials."""

    name: str  # of its column in a long table
    role: str | None
    table: Table
    columns: list[str]
    ids: str | None  # the column that names the participants


def split_name(name: str) -> tuple[str | None, str]:
    """The role that a file's name gives it, and the rest of the name, which its companions share."""
    for word in reversed(list(_WORD.finditer(name))):
        if role := _trial_role(word[0], HEADERS):
            return role, (name[: word.start()] + name[word.end() :]).strip("_-. /").replace("/_", "/")
    return None, name


def wide_blocks(table: Table, headers: Headers) -> list[Block]:
    """Nothing, if the table is not wide."""
    series: dict[str, dict[int, str]] = defaultdict(dict)
    for column in table.columns:
        if numbered := _NUMBERED.fullmatch(column):
            series[numbered[1].strip().casefold()][int(numbered[2])] = column
    runs = {stem: [run[n] for n in sorted(run)] for stem, run in series.items() if len(run) >= 3}
    single = [column for column in table.columns if not any(column in run for run in runs.values())]
    if not runs or any(headers.having(role, single) for role in ("choice", "choice1", "trial")):
        return []
    if any(headers.role_of(stem) == "participant" for stem in runs):
        raise InputError(
            f"{table.source} has a column for each participant: transpose it, to give each a row"
        )
    ids = next(iter([*headers.having("participant", single), *({ROW_NAMES} & set(single))]), None)
    roles = {stem: _trial_role(stem, headers) for stem in runs}
    if stem := next((stem for stem, role in roles.items() if role == "choice"), None):
        return [
            Block(_SHORT_ROLES.get(name, name), roles[name], table, run, ids)
            for name, run in runs.items()
            if name and (roles[name] or len(run) == len(runs[stem]))
        ]
    stem = max(runs, key=lambda stem: (bool(roles[stem]), len(runs[stem])))
    role, run = roles[stem] or split_name(table.title)[0], runs[stem]
    if not role or (set(single) - {ids} and len(run) <= 2 * len(single)):
        return []
    if has_no_header(table):
        if not readings(table.cell(len(table) - 1, run[0])) and len(table.coded(run[0]).values) == len(table):
            ids = run.pop(0)
        top = [table.cell(0, column) for column in run]
        if top in ([str(n) for n in range(first, first + len(run))] for first in (0, 1)) and len(run) > 4:
            table = table.rows(slice(1, None))
    return [Block(role, role, table, run, ids)]


def as_long(blocks: Sequence[Block], title: str) -> Table:
    """A row for each participant's each trial."""
    by_name: dict[str, Block] = {}
    for block in blocks:
        if (other := by_name.setdefault(block.name, block)) is not block:
            raise InputError(f"{block.table.source} and {other.table.source} both hold the {block.name}")
    if len(blocks) == 1 and has_no_header(block.table):  # only its name made it seem wide
        return block.table
    choice = next((block for block in blocks if block.role == "choice"), None)
    if choice is None or not any(block.role in MONEY for block in blocks):
        raise InputError(
            f"{block.table.source} is a wide table, but no {'payoffs' if choice else 'choices'} were "
            "found to go with it: keep them side by side, named like choice_1.csv, wi_1.csv and lo_1.csv"
        )
    blocks = [block._replace(table=_lined_up(block, choice)) for block in blocks]
    numbered = {column for block in blocks for column in block.columns}
    people = choice.table.only(
        column for column in choice.table.columns if column not in numbered | {choice.ids}
    )
    ids = choice.table.coded(choice.ids, blanks=False) if choice.ids else _counted(len(choice.table))
    people = people.with_column("participant", ids, choice.ids)
    trials = range(len(choice.columns))
    long = Table.stacked([_one_trial(people, blocks, trial) for trial in trials])

    # Blanks at the end of a row only pad a shorter session.
    filled = long.filled(choice.name).copy()
    for block in (block for block in blocks if block.role in MONEY):
        filled |= np.nan_to_num(long.numbers(block.name, only=False)) != 0
    filled = filled.reshape(len(trials), -1).T
    person, trial = np.nonzero(np.cumsum(filled[:, ::-1], axis=1)[:, ::-1])
    notes = [note for block in blocks for note in block.table.notes]
    if absent := ids[np.flatnonzero(~filled.any(axis=1))].values:
        notes.append(f"Left out {some_of(absent)}, who made no choice.")
    return replace(long.rows(trial * len(people) + person), title=title, notes=tuple(dict.fromkeys(notes)))


def _one_trial(people: Table, blocks: Sequence[Block], trial: int) -> Table:
    cells = {block.name: block.table.cells[block.columns[trial]] for block in blocks}
    moved = {block.name: (block.table.source, block.columns[trial]) for block in blocks}
    origin = Origin(people.source, {**people.origins[0].moved, **moved})
    table = replace(people, cells={**people.cells, **cells}, origins=[origin])
    return table.with_column("trial", np.full(len(people), trial + 1.0))


def _counted(people: int) -> Coded:
    return Coded(np.arange(people), [str(number) for number in range(1, people + 1)])


def _trial_role(word: str, headers: Headers) -> str | None:
    role = _SHORT_ROLES.get(word.casefold()) or headers.role_of(word)
    return role if role in ("choice", *MONEY) else None


def _lined_up(block: Block, choice: Block) -> Table:
    """The block's table, with its rows in the order of the choices."""
    shape, wanted = ((len(each.table), len(each.columns)) for each in (block, choice))
    if shape != wanted:
        raise InputError(
            f"{block.table.source} has {shape[0]} people and {shape[1]} trials, where "
            f"{choice.table.source} has {wanted[0]} and {wanted[1]}"
        )
    if block.table is choice.table or not (choice.ids and block.ids):
        return block.table
    own, people = pd.Index(block.table.text(block.ids)), choice.table.text(choice.ids)
    block.table.require(~own.duplicated(), block.ids, "each participant once")
    rows = own.get_indexer(pd.Index(people))
    if rows.min() < 0:
        raise InputError(f"{block.table.source} has no row for {people[rows.argmin()]}")
    return block.table.rows(rows)
