"""From the records found in files to a data set: choices are decoded, and everything is checked."""

import json
from collections import Counter
from collections.abc import Callable
from itertools import chain

import numpy as np
import pandas as pd

from cogserve.data import codes
from cogserve.data.cells import readings
from cogserve.data.choice_data import ChoiceData, some_of
from cogserve.data.folders import find_records
from cogserve.data.headers import role_of
from cogserve.data.own_options import infer_options
from cogserve.data.records import FORGONE
from cogserve_api.arrays import Bools
from cogserve_specs.base import InputError
from cogserve_specs.fit import DataSpec

MAX_OPTIONS = 1000
_SOME_FORGONE = "other trials say what every option paid, and this one does not; --where can keep them apart"


def read_choices(spec: DataSpec) -> ChoiceData:
    found = find_records(spec)
    notes = [note for records in found.records for note in records.notes]
    if found.skipped:
        notes.append(f"Not read, because they hold no trials: {some_of(found.skipped)}.")
    parts = [
        part.trials.assign(source=part.source, set=part.name) for part in found.records if len(part.trials)
    ]
    if not parts:
        raise InputError(f"{spec.data} has no rows left to read. {' '.join(dict.fromkeys(notes))}")
    trials = pd.concat(parts, ignore_index=True)
    if (trials.groupby("participant").source.nunique() > 1).any():
        trials["participant"] = trials.set + "/" + trials.participant
        notes.append(
            "The same ids occur in several files. Each file's are taken as its own people, named file/id."
        )

    offered = {text: _offered(trials, text) for text in trials.options.unique() if text}
    labels, label_of = _labels(trials, spec, list(dict.fromkeys(chain(*offered.values()))), notes)
    label = trials.code.map(label_of)
    unpaid = trials.reward.fillna(0) == 0
    maybe = _where_code(trials, codes.may_mean_missed)
    missed = label.isna() & (maybe & unpaid | _where_code(trials, codes.says_missed))
    _require(trials, label.notna() | missed, _not_a_choice(labels, spec))
    _require(trials, trials.reward.notna() | missed, "the choice {code!r} has no payoff, or only part of one")
    _require(trials, ~(trials.reward.abs() > 1e15), "the payoff of this choice is absurdly large")
    if missed.all():
        raise InputError(f"{spec.data} holds no choices")
    if missed.any():
        notes.append(f"Left out {missed.sum()} row(s) without a choice; nothing is learned or scored there.")
        absent = set(trials.participant[missed & (trials.code != "")]) - set(trials.participant[~missed])
        notes += [f"Left out {some_of(sorted(absent))}, who made no choice."] * bool(absent)

    counted = trials.groupby(["participant", "session"], sort=False).cumcount() + 1.0  # missed ones too
    numbered = trials["file_trial"].fillna(counted) if "file_trial" in trials else counted
    trials = trials.assign(
        action=pd.Index(labels).get_indexer(pd.Index(label)), file_trial=numbered, file_row=trials.row
    )[~missed]
    order = [pd.factorize(trials[key])[0] for key in ("session", "participant")]
    trials = trials.iloc[np.lexsort(order)].reset_index(drop=True)
    if spec.task == "iowa" and "net" not in spec.columns and not offered:
        vague = [part.source for part in found.records if role_of(part.columns.get("net", "net")) != "net"]
        _require_losses(trials[trials.source.isin(vague)])
    headers = dict.fromkeys(pair for records in found.records for pair in records.columns.items())
    columns = {role: " or ".join(header for own, header in headers if own == role) for role, _ in headers}
    payoffs = trials.reindex(columns=[f"{FORGONE}{label}" for label in labels]).to_numpy(np.float64)
    _require(trials, pd.Series(~np.isnan(payoffs).any(axis=1) | np.isnan(payoffs).all()), _SOME_FORGONE)
    is_open, doubt = _open(trials, offered, labels), None
    if spec.task == "bandit" and not spec.options and not offered and np.isnan(payoffs).all():
        is_open, doubt = infer_options(trials, labels)
        if is_open is not None:
            notes.append("Groups of participants chose among options of their own, and had no others.")
    return ChoiceData(
        spec.task,
        labels,
        trials[["participant", "session", "action", "reward", "file_row", "file_trial"]],
        is_open,
        None if np.isnan(payoffs).any() else payoffs,
        int(missed.sum()),
        columns,
        tuple(
            note if count == 1 else f"{note[:-1]} (in {count} tables)."
            for note, count in Counter(notes).items()
        ),
        tuple(dict.fromkeys(found.files)),
        doubt,
    )


def _labels(
    trials: pd.DataFrame, spec: DataSpec, offered: list[str], notes: list[str]
) -> tuple[list[str], dict[str, str]]:
    """The task's labels, and the label of each code that names one."""
    found = trials.code.unique().tolist()
    paid = set(trials.code[trials.reward.fillna(0) != 0].unique())
    if spec.options:
        if spec.task == "iowa" and len(spec.options) != len(codes.DECKS):
            raise InputError("options: give four codes, those of decks A, B, C and D")
        if len(set(spec.options)) < len(spec.options):
            raise InputError("options: a code is listed twice")
        labels = list(codes.DECKS) if spec.task == "iowa" else spec.options
        return labels, codes.listed_labels(found, spec.options, labels)
    if offered:
        return offered, codes.listed_labels(found, offered, offered)
    if spec.task == "iowa":
        symbols = {codes.deck_symbol(code) for code in found}
        first = 0 if "0" in map(codes.deck_symbol, paid) and "4" not in symbols else 1
        if symbols & set("0123"):
            unsure = " (no 0 or 4 confirms it; --options 0,1,2,3 says otherwise)" * (
                first and "4" not in symbols
            )
            notes.append(f"Decks {first}-{first + 3} are read as A-D{unsure}.")
        return list(codes.DECKS), codes.deck_labels(found, first)
    chosen = [
        code
        for code in trials.code.value_counts().index.astype(str)
        if not codes.says_missed(code)
        and (
            not codes.may_mean_missed(code)
            or (code in paid and bool(readings(code)))
            or _is_arm_zero(trials, code)
        )
    ]
    commonest_spelling = {codes.plain(code): code for code in reversed(chosen)}
    labels = sorted(commonest_spelling.values(), key=codes.natural_order)
    if not 2 <= len(labels) <= MAX_OPTIONS:
        raise InputError(
            f"{spec.data} shows {len(labels)} option(s) being chosen, where a bandit has 2 to {MAX_OPTIONS}: "
            "list them all with --options, or name the right column with --columns choice=NAME"
        )
    return labels, codes.listed_labels(found, labels, labels)


def _is_arm_zero(trials: pd.DataFrame, code: str) -> bool:
    """Arms are often counted from 0, and one may well have paid only zeros."""
    return codes.plain(code) == "0" and bool(trials.reward[trials.code == code].notna().any())


def _not_a_choice(labels: list[str], spec: DataSpec) -> str:
    if spec.task == "iowa" and not spec.options:
        return "expected a deck (A-D, 1-4 or 0-3, or as listed with --options), found {code!r}"
    listed = some_of(spec.options or labels).replace("{", "{{").replace("}", "}}")
    return f"expected one of {listed}, found {{code!r}}"


def _offered(trials: pd.DataFrame, text: str) -> list[str]:
    try:
        labels = json.loads(text)
    except (ValueError, RecursionError):
        labels = None
    if not (isinstance(labels, list) and labels and all(isinstance(label, str) for label in labels)):
        _require(trials.assign(column="options"), trials.options != text, "expected a JSON list of labels")
    return list(labels)


def _open(trials: pd.DataFrame, offered: dict[str, list[str]], labels: list[str]) -> Bools | None:
    if not offered:
        return None
    positions, texts = pd.factorize(trials.options)
    is_open = np.array([np.isin(labels, offered.get(text, labels)) for text in texts])[positions]
    chosen_open = pd.Series(is_open[np.arange(len(trials)), trials.action])
    _require(trials, chosen_open, "{code!r} was not among the open options")
    return None if is_open.all() else is_open


def _require_losses(trials: pd.DataFrame) -> None:
    """No version of the task pays 30 cards of the bad decks without a net loss."""
    for source, rows in trials.groupby("source"):
        if (rows.action < 2).sum() >= 30 and rows.reward.min() >= 0:
            raise InputError(
                f"{source}: no trial loses money, so the losses seem to be missing; name their column with "
                "--columns loss=NAME, or confirm the payoffs with --columns net=NAME"
            )


def _where_code(trials: pd.DataFrame, test: Callable[[str], bool]) -> pd.Series:
    return trials.code.isin([code for code in trials.code.unique() if test(code)])


def _require(trials: pd.DataFrame, good: pd.Series, problem: str) -> None:
    if not good.all():
        bad = trials[~good].iloc[0]
        raise InputError(
            f"{bad.source}, row {bad.row}, column {bad.column}: {problem.format(code=bad.code[:60])}"
        )
