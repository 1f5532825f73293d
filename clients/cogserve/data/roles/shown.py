"""What people were shown: a stimulus, other features, and whether there was feedback."""

import re
from typing import Any

import numpy as np
import pandas as pd

from cogserve.data.arrow import is_number
from cogserve.data.cells import FLAGS, is_blank, name_key
from cogserve.data.coded import Coded, groups, variety
from cogserve.data.codes import naturally_sorted
from cogserve.data.sheet import Sheet
from cogserve.data.table import Table
from cogserve.wording import some_of
from cogserve_api.arrays import Bools, Floats, Ints
from cogserve_api.features import SET_SIZE, STIMULUS

FORCED, FREE = re.compile(r"forced|instructed", re.IGNORECASE), re.compile(r"(is)?free")

_LONGEST_LABEL = 200


def read_observation(sheet: Sheet, by_name: bool) -> pd.DataFrame | None:
    observation = _stimuli(sheet, by_name)
    columns = sheet.listed("observation") if "observation" in sheet.named else _own_features(sheet)
    for column in (column for column in columns if column not in observation):
        if sheet.table.holds_numbers(column) and not (sheet.is_own and _is_text(sheet, column)):
            observation[column] = np.nan_to_num(sheet.table.numbers(column, blanks=sheet.is_own))
        else:
            observation[column] = _as_categories(_words(sheet, column))
    if columns:
        sheet.use("observation", *columns)
    return pd.DataFrame(observation) if observation else None


def _stimuli(sheet: Sheet, by_name: bool) -> dict[str, Any]:
    """The stimulus and the size of its set, where there are such."""
    column = sheet.first(STIMULUS, lambda column: sheet.is_own or (by_name and _is_stimulus(sheet, column)))
    if column is None:
        if sheet.named.get(SET_SIZE):
            raise sheet.ask(STIMULUS, "a set size counts stimuli, and no column holds those")
        return {}
    stimulus = _words(sheet, column)
    if not (sheet.is_own or STIMULUS in sheet.named):
        sheet.notes.append(
            f"{column} ({some_of(stimulus.values, 4)[:80]}) is read as the stimulus, so models learn about "
            "each apart; --columns stimulus= says otherwise."
        )
    sizes = _set_sizes(sheet, stimulus)
    return {STIMULUS: _as_categories(stimulus)} | ({} if sizes is None else {SET_SIZE: sizes})


def _as_categories(words: Coded) -> "pd.Categorical[str]":
    order = pd.Index(naturally_sorted(words.values))
    return pd.Categorical.from_codes(order.get_indexer(pd.Index(words.values))[words.codes], order)


def read_forced(sheet: Sheet, by_name: bool) -> Bools | None:
    """From a flag, from words of which some say so, or from the option that was forced."""
    if not (column := sheet.first("forced", lambda _: by_name and not sheet.is_own)):
        return None
    table, cells = sheet.table, sheet.table.coded(column)
    if any(map(FORCED.search, cells.values)):
        return cells.where(
            lambda cell: FORCED.search(cell) and not re.match(r"(un|non|not)\W*f", cell.lower())
        )
    flag = cells.each(lambda cell: FLAGS.get(cell.lower(), 0 if is_blank(cell) else -1), np.int8)
    choice = sheet.found.coded("choice")
    names_choice = cells.each(lambda cell: [*choice.values, cell].index(cell), np.int64) == choice.codes
    table.require((flag >= 0) | names_choice, column, "true or false", "--columns forced= passes over it")
    return np.asarray((flag != 0) != bool(FREE.match(name_key(column))))


def was_shown(table: Table, column: str) -> Bools:
    """In our own tables it is blank where a task never withholds feedback."""
    return table.coded(column).where(lambda cell: FLAGS.get(cell.lower(), True))


def read_feedback(sheet: Sheet) -> Bools | None:
    """Whether each reward was shown. The column of rewards says so too, by being filled."""
    table, paid = sheet.table, ~np.isnan(sheet.found.numbers("reward", blanks=True))
    column = sheet.first("feedback") if "feedback" in sheet.named else table.find("feedback")
    if column is None:
        return None
    if column in (sheet.used.get(role) for role in ("net", "win")):
        return paid if "feedback" in sheet.named else None
    if sheet.is_own:
        return was_shown(table, sheet.use("feedback", column))
    if "feedback" in sheet.named:
        return table.flags(column)
    says_so = table.coded(column).where(lambda cell: FLAGS.get(cell.lower()))
    if table.holds_flags(column) and not paid.all() and (says_so == paid).all():
        sheet.use("feedback", column)
        return paid
    return None


def _words(sheet: Sheet, column: str) -> Coded:
    """In a run whose task changes, some trials may lack a feature."""
    words = sheet.table.coded(column, blanks=sheet.is_own)
    expected = f"a name of up to {_LONGEST_LABEL} characters"
    sheet.table.require(words.where(lambda word: len(word) <= _LONGEST_LABEL), column, expected)
    return words.map(lambda word: word or "none")


def _is_stimulus(sheet: Sheet, column: str) -> bool:
    """Unlike the markup of a screen, or the picture that was chosen."""
    shown, choice = sheet.table.coded(column), sheet.found.coded("choice")
    is_name = all(word and len(word) <= _LONGEST_LABEL and "<" not in word for word in shown.values)
    met = variety(sheet.people(), shown.codes)
    recurs = met.max() > 1 and met.sum() <= len(sheet) / 2
    gives_choice = variety(shown.codes, choice.codes).max() == 1
    return bool(is_name and recurs and not gives_choice and "offered" not in sheet.used)


def _set_sizes(sheet: Sheet, stimulus: Coded) -> Floats | None:
    """From their column, or else counted in each session, and in each block that brings new stimuli."""
    if column := sheet.first(SET_SIZE, sheet.table.holds_numbers):
        given = sheet.table.numbers(column, blanks=sheet.is_own)
        sheet.table.require(~(given < 1), column, "a number of stimuli")
        return np.where(np.isnan(given), _in_all(sheet, stimulus), given)
    if sheet.is_own or SET_SIZE in sheet.named:
        return None
    unit = sheet.sessions()
    in_unit = variety(unit, stimulus.codes)
    sizes = in_unit[unit]
    blocks = [each for each in sheet.candidates("block") if "block" in sheet.named or "block" in each.lower()]
    for column in blocks[:1]:
        block = groups(unit, sheet.table.coded(column).codes)
        in_block, unit_of_block = variety(block, stimulus.codes), np.zeros(block.max() + 1, np.int64)
        unit_of_block[block] = unit
        if (are_new := np.bincount(unit_of_block, in_block) == in_unit).any():
            sizes = np.where(are_new[unit], in_block[block], sizes)
    return sizes.astype(np.float64) if (sizes != _in_all(sheet, stimulus)).any() else None


def _in_all(sheet: Sheet, stimulus: Coded) -> Ints:
    return variety(sheet.people(), stimulus.codes)[sheet.people()]


def _own_features(sheet: Sheet) -> list[str]:
    """In a run's table they follow `options`, and all but words have a `final_` column."""
    columns = sheet.table.columns if sheet.is_own else []
    features = [column for column in columns if f"final_{column}" in sheet.table.cells]
    for column in columns[columns.index("options") + 1 :] if "truncated" in columns else []:
        if column not in (STIMULUS, SET_SIZE, *features):
            if not _is_text(sheet, column):
                break
            features.append(column)
    return [column for column in columns if column in features and column not in (STIMULUS, SET_SIZE)]


def _is_text(sheet: Sheet, column: str) -> bool:
    table = sheet.table
    stored_as_text = table.source.endswith(".parquet") and not is_number(table.cells[column])
    return stored_as_text or bool(table.sample(column).values and not table.holds_numbers(column))
