"""Tables with a row for each trial."""

import re

import numpy as np
import pandas as pd

from cogserve.data import codes
from cogserve.data.amounts import read_rewards
from cogserve.data.cells import BLANKS, TOTAL, name_key, readings
from cogserve.data.columns import Columns
from cogserve.data.headers import role_of
from cogserve.data.records import FORGONE, Records
from cogserve.data.table import Table
from cogserve_api.arrays import AnyArray, Bools, Ints
from cogserve_specs.base import InputError
from cogserve_specs.fit import DataSpec

_OWN_COLUMNS = {"choice", "reward", "terminated", "options"}


def read_long(table: Table, name: str, spec: DataSpec) -> Records:
    columns, is_own = Columns(table, spec), set(table.columns) >= _OWN_COLUMNS
    if is_own and not columns.named.keys() & {"win", "loss"}:
        columns.named = {"choice": "choice", "net": "reward"} | columns.named
    for column, value in spec.where.items():
        columns.keep(
            columns.each(column, codes.plain) == codes.plain(value), f"whose {column} is not {value}"
        )
    if not len(columns.table):
        return Records(name, pd.DataFrame(), table.source, {}, columns.notes)
    choice = _choice_column(columns, by_name_alone=bool(spec.options))
    blank = columns.each(choice, lambda code: codes.plain(code) in BLANKS)
    totals = blank & columns.each(table.columns[0], lambda cell: bool(TOTAL.match(cell)))
    columns.keep(~totals, "of totals")

    chose = columns.each(choice, lambda code: not (codes.may_mean_missed(code) or codes.says_missed(code)))
    trials = pd.DataFrame(
        {"code": columns.table.text(choice, blanks=True), "reward": read_rewards(columns, chose)}
    )
    trials = trials.assign(
        row=columns.table.cells.index, column=choice, participant=name, session="", options=""
    )
    if is_own:
        if columns.mostly("options", lambda cell: cell.startswith("[")):
            trials["options"] = columns.table.text("options", blanks=True)
        for column in (column for column in table.columns if column.startswith(FORGONE)):
            trials[column] = columns.numbers(column)
    # Rows without a choice, such as instruction screens, need no participant or trial number.
    played = ((trials.code != "") | (trials.reward.fillna(0) != 0)).to_numpy()
    columns.table = columns.table.rows(played)
    ordered = _in_order(columns, _identified(columns, trials[played]))
    return Records(name, pd.concat([ordered, trials[~played]]), table.source, columns.found, columns.notes)


def _choice_column(columns: Columns, by_name_alone: bool) -> str:
    found = columns.candidates("choice")
    if columns.iowa:
        _refuse_play_or_pass(columns, found)
        decks = [column for column in found if columns.mostly(column, codes.deck_symbol)]
        if not (decks or by_name_alone or "choice" in columns.named):  # letters show decks under any header
            decks = [column for column in columns.table.columns if _holds_deck_letters(columns, column)]
        found = found[:1] if by_name_alone or not decks else decks
    if not found:
        raise columns.ask("choice", f"no column holds choices ({columns.table.describe_columns()})")
    # Two spellings of the same choices, such as a key and a deck, divide the rows alike.
    return columns.only("choice", found, lambda column: _ranks(columns.each(column, codes.plain)))


def _holds_deck_letters(columns: Columns, column: str) -> bool:
    """Choices switch often, unlike a group that happens to be called A or B."""
    if role_of(column) or not columns.mostly(column, codes.spells_a_deck) or len(columns.values(column)) < 3:
        return False
    return bool(np.mean(np.diff(_ranks(columns.each(column, str))) != 0) > 0.1)


def _refuse_play_or_pass(columns: Columns, choices: list[str]) -> None:
    for column in columns.table.columns:
        named = re.search("(presented|offered)deck|deck(presented|offered)|play(or)?pass", name_key(column))
        answers = columns.values(column) if column in choices or "play" in name_key(column) else set()
        if named or answers & {"play", "pass", "accept", "reject"}:
            raise InputError(
                f"{columns.table.source} is from a play-or-pass task (see its column {column}): each deck "
                "was presented and not chosen, so these trials are not free choices among decks"
            )


def _identified(columns: Columns, trials: pd.DataFrame) -> pd.DataFrame:
    for role in ("participant", "session"):
        for column in columns.candidates(role):
            is_unique = len(trials) > 1 and columns.table.cells[column].is_unique
            counts_rows = name_key(column) in ("id", "name") and is_unique
            if role in columns.named or not counts_rows:
                columns.found[role] = column
                trials = trials.assign(**{role: columns.table.text(column)})
                break
    return trials


def _in_order(columns: Columns, trials: pd.DataFrame) -> pd.DataFrame:
    """By trial number. Where numbers repeat, blocks or groups must tell them apart."""
    table = columns.table
    numbered = [column for column in columns.candidates("trial") if columns.mostly(column, readings)]
    if not numbered:
        return trials
    columns.found["trial"], trial = numbered[0], table.numbers(numbered[0])
    keys = pd.DataFrame({role: _ranks(trials[role].to_numpy()) for role in ("participant", "session")})

    def repeats() -> Bools:
        return keys.assign(trial=trial).duplicated().to_numpy()

    for column in columns.candidates("block") if repeats().any() else []:
        if len(columns.values(column)) > 1:
            keys[column] = (
                columns.numbers(column) if table.holds_numbers(column) else _ranks(columns.each(column, str))
            )
            columns.notes.append(
                f"Learning carries on from one {column} to the next. To start afresh, give --columns "
                f"session={column}; to read only one, --where {column}=VALUE."
            )
    for column in columns.candidates("group"):
        if repeats().any():
            trials = trials.assign(participant=table.text(column) + "/" + trials.participant.to_numpy())
            keys["participant"] = _ranks(trials.participant.to_numpy())
            columns.notes.append(f"Each {column} has its own participants, named {column}/participant.")
    if repeats().any():
        position = int(np.argmax(repeats()))
        raise table.error(
            position,
            numbered[0],
            f"{trials.participant.iloc[position]} already has a trial {trial[position]:g}; remove the "
            "repeat, or tell them apart with --columns participant=NAME or session=NAME",
        )
    return trials.assign(file_trial=trial).iloc[np.lexsort([trial, *keys.to_numpy().T[::-1]])]


def _ranks(values: AnyArray) -> Ints:
    """In order of first appearance."""
    return pd.factorize(values)[0]
