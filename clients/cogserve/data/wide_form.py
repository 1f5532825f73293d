"""Tables with a row for each participant and a column for each trial, in one file or several."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from cogserve.data.cells import BLANKS
from cogserve.data.headers import candidates, role_of
from cogserve.data.reading import ROW_NAMES
from cogserve.data.records import Records, losses, net
from cogserve.data.table import Table
from cogserve_api.arrays import AnyArray
from cogserve_specs.base import InputError

_NUMBERED = re.compile(r"(\D*?)[\s_.]*(\d+)")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SHORT_ROLES = {"wi": "win", "lo": "loss", "ch": "choice"}


class Block(NamedTuple):
    """The columns that hold one role, in the order of the trials."""

    role: str
    table: Table
    columns: list[str]
    people: list[str] | None


def split_name(name: str) -> tuple[str | None, str]:
    """The role that a file's name gives it, and the rest of the name, which its companions share."""
    for word in reversed(list(_WORD.finditer(name))):
        if role := _trial_role(word[0]):
            return role, (name[: word.start()] + name[word.end() :]).strip("_-. /").replace("/_", "/")
    return None, name


def wide_blocks(table: Table, name: str, named: Mapping[str, str]) -> list[Block]:
    """Nothing, if the table is not wide."""
    series: dict[str, dict[int, str]] = defaultdict(dict)
    for column in table.columns:
        if numbered := _NUMBERED.fullmatch(column):
            series[numbered[1].strip().casefold()][int(numbered[2])] = column
    runs = {stem: [run[n] for n in sorted(run)] for stem, run in series.items() if len(run) >= 3}
    if not runs or candidates(table, "choice", named):
        return []
    if any(role_of(stem) == "participant" for stem in runs):
        raise InputError(
            f"{table.source} has a column for each participant: transpose it, to give each a row"
        )
    roles = {role: run for stem, run in runs.items() if (role := _trial_role(stem))}
    if not roles and (role := split_name(name)[0]):
        roles = {role: max(runs.values(), key=len)}
    ids = candidates(table, "participant", named) or [ROW_NAMES] * (ROW_NAMES in table.columns)
    if "column" in runs and roles:  # there is no header, or it is only the trials' numbers
        [run] = roles.values()
        if not table.text(run[0], blanks=True)[-1].lstrip("-").replace(".", "").isdigit():
            ids = [run.pop(0)]
        top = [table.text(column, blanks=True)[0] for column in run]
        if top in ([str(n) for n in range(first, first + len(run))] for first in (0, 1)) and len(run) > 4:
            table = table.rows(np.arange(len(table)) > 0)
    people = table.text(ids[0]).tolist() if ids else None
    if people:
        table.require(~pd.Series(people).duplicated().to_numpy(), ids[0], "each participant once")
    return [Block(role, table, run, people) for role, run in roles.items()]


def read_wide(blocks: Iterable[Block], name: str, task: str) -> Records:
    by_role: dict[str, Block] = {}
    for block in blocks:
        if (other := by_role.setdefault(block.role, block)) is not block:
            raise InputError(f"{block.table.source} and {other.table.source} both hold the {block.role}")
    choice = by_role.get("choice")
    gains = by_role.get("win") or by_role.get("payoff")
    paired = gains and "loss" in by_role
    paid = gains if paired else by_role.get("net") or gains
    if choice is None or paid is None:
        raise InputError(
            f"{block.table.source} is a wide table, but no {'payoffs' if choice else 'choices'} were "
            "found to go with it: keep them side by side, named like choice_1.csv, wi_1.csv and lo_1.csv"
        )
    rewards = _like(choice, paid, np.column_stack([paid.table.numbers(c, blanks=True) for c in paid.columns]))
    if task == "iowa" and paid.role == "win" and not paired and not (rewards < 0).any():
        raise InputError(
            f"{paid.table.source} holds wins, but no losses were found beside it, as in lo_100.csv"
        )
    if paired:
        loss = by_role["loss"]
        rewards = net(rewards, _like(choice, loss, losses(loss.table, loss.columns)))

    code = np.column_stack([choice.table.text(column, blanks=True) for column in choice.columns])
    people = choice.people or [str(number) for number in range(1, len(code) + 1)]
    # Blanks at the end of a row only pad a shorter session.
    filled = ~np.isin(np.char.lower(code.astype(str)), BLANKS) | (np.nan_to_num(rewards) != 0)
    person, trial = np.nonzero(np.cumsum(filled[:, ::-1], axis=1)[:, ::-1])
    trials = pd.DataFrame(
        {
            "participant": np.array(people, object)[person],
            "code": code[person, trial],
            "reward": rewards[person, trial],
            "row": choice.table.cells.index[person],
            "column": np.array(choice.columns, object)[trial],
        }
    ).assign(session="", options="")
    used = (
        {"choice": choice, "win": paid, "loss": by_role["loss"]}
        if paired
        else {"choice": choice, "net": paid}
    )
    columns = {role: f"{block.columns[0]}, {block.columns[1]}, ..." for role, block in used.items()}
    empty = [people[row] for row in np.flatnonzero(~filled.any(axis=1))]
    notes = [f"Left out {', '.join(empty)}, who made no choice."] if empty else []
    return Records(name, trials, choice.table.source, columns, notes)


def _trial_role(word: str) -> str | None:
    role = _SHORT_ROLES.get(word.casefold()) or role_of(word)
    return role if role in ("choice", "win", "loss", "net", "payoff") else None


def _like(choice: Block, block: Block, values: AnyArray) -> AnyArray:
    """The block's values, with their rows in the order of the choices."""
    if values.shape != (shape := (len(choice.table), len(choice.columns))):
        raise InputError(
            f"{block.table.source} has {len(values)} people and {values.shape[1]} trials, where "
            f"{choice.table.source} has {shape[0]} and {shape[1]}"
        )
    if not (choice.people and block.people):
        return values
    rows = pd.Index(block.people).get_indexer(pd.Index(choice.people))
    if rows.min() < 0:
        raise InputError(f"{block.table.source} has no row for {choice.people[int(rows.argmin())]}")
    return values[rows]
