"""Every model's predictions of new people, side by side."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cogserve.data.choice_data import ChoiceData
from cogserve.fitting.new_people.folds import Fold, fold_numbers
from cogserve.fitting.new_people.predictors import NETWORK, Prediction, predict, work
from cogserve.fitting.parts import saved_or_made
from cogserve.running.workers import Workers
from cogserve.storage import folders
from cogserve.tasks.checks import numbered, places_in, previous_in, session_numbers
from cogserve.transport.connections import Services
from cogserve_api.arrays import Bools, Ints
from cogserve_specs.base import InputError
from cogserve_specs.fit import CHANCE, Candidate, Fit

_TABLES = ("new_people", "shortfalls", "folds")
_PREDICTIONS = "predictions.parquet"
_EARLY, _LONG_RUN = 10, 5


@dataclass(frozen=True, repr=False)
class Leaderboard:
    new_people: pd.DataFrame
    """A row for each model and for chance, the best first."""
    shortfalls: pd.DataFrame
    """For each model and kind of trial, how much worse it does than the yardstick."""
    folds: pd.DataFrame
    """What each model learned from each fold's known people."""
    predictions: pd.DataFrame
    """A row for each decision, with its `fold` and a column for each model: the probability of the choice."""
    networks: dict[str, Any]
    """By model, its spec as trained on everybody."""

    def __repr__(self) -> str:
        return repr(self.new_people)


def plan_folds(spec: Fit, data: ChoiceData, services: Services) -> list[Fold]:
    """A model also learns from everybody, unless it is traced or its population will be sampled."""
    if data.doubt:
        raise InputError(data.doubt)
    fold_of = fold_numbers(data, spec)

    def numbers(model: Candidate) -> list[int]:
        learns_from_all = model.needs_training() or (model.has_likelihood() and not spec.hierarchical)
        return [*np.unique(fold_of).tolist(), *([0] if learns_from_all else [])]

    return [
        Fold(model, data, number, fold_of == number, spec, services)
        for model in spec.models
        for number in numbers(model)
    ]


def predict_all(folds: Sequence[Fold], pool: Workers, folder: Path | None) -> list[Prediction]:
    names = [f"predicted_{name}" for name in Prediction._fields]
    return [Prediction(*tables) for tables in saved_or_made(predict, folds, names, pool, folder, work)]


def rank(folds: Sequence[Fold], found: Sequence[Prediction], folder: Path | None) -> Leaderboard:
    data, titles = folds[0].data, list(dict.fromkeys(fold.model.title for fold in folds))
    nll = pd.DataFrame(np.nan, range(len(data.trials)), titles).assign(**{CHANCE: data.chance_nll()})
    fold_of, learned, networks = np.zeros(len(nll), np.int64), [], {}
    for fold, (trials, settings, _) in zip(folds, found, strict=True):
        if fold.number:
            nll.loc[trials.row, fold.model.title] = -trials.log_probability.to_numpy()
            fold_of[trials.row] = fold.number
            learned.append(settings.assign(model=fold.model.title, fold=fold.number))
        elif fold.model.needs_training():
            networks[fold.model.title] = json.loads(settings.value.item())
    yardstick = next(iter(networks), None)
    ranking = _ranking(nll[data.is_free()], data.person_numbers()[data.is_free()], yardstick)
    keys = data.trials[["participant", "session", "file_row", "file_trial"]].reset_index(drop=True)
    keys = keys.assign(trial=places_in(data.person_numbers()), fold=fold_of)
    board = Leaderboard(
        ranking,
        _shortfalls(data, nll[ranking.model.tolist()], yardstick or ranking.model[0]),
        pd.concat(learned, ignore_index=True)[["model", "fold", "setting", "value", "spread"]],
        keys.join(pd.DataFrame(np.exp(-nll)).add_prefix("probability_")),
        networks,
    )
    if folder:
        _write(folder, board)
    return board


def stored_leaderboard(folder: Path, spec: Fit) -> Leaderboard:
    trained = [model.title for model in spec.models if model.needs_training()]
    return Leaderboard(
        **folders.read_tables(folder, _TABLES, ["value"]),
        predictions=pd.read_parquet(folder / _PREDICTIONS),
        networks={
            title: {"kind": "neural", "network": json.loads(_network_path(folder, place).read_bytes())}
            for place, title in enumerate(trained)
        },
    )


def _write(folder: Path, board: Leaderboard) -> None:
    folders.write_tables(folder, {name: getattr(board, name) for name in _TABLES})
    with folders.replacing(folder / _PREDICTIONS) as scratch:
        board.predictions.to_parquet(scratch, index=False)
    for place, spec in enumerate(board.networks.values()):
        folders.write_file(_network_path(folder, place), json.dumps(spec[NETWORK]))


def _network_path(folder: Path, place: int) -> Path:
    return folder / f"neural{f'_{place + 1}' if place else ''}.json"


def _per_choice(nll: pd.DataFrame, person: Ints) -> tuple[pd.Series, pd.Series]:
    """Each column's mean, and its standard error with people as the unit."""
    mean = nll.mean()
    excess = (nll - mean).groupby(person).sum()
    return mean, excess.std() * np.sqrt(len(excess)) / len(nll)


def _ranking(nll: pd.DataFrame, person: Ints, yardstick: str | None) -> pd.DataFrame:
    mean, error = _per_choice(nll, person)
    behind, paired_error = _per_choice(nll.sub(nll[mean.idxmin()], axis=0), person)
    table = pd.DataFrame(
        {
            "new_people_nll": mean,
            "new_people_se": error,
            "new_people_delta": behind,
            "new_people_delta_se": paired_error,
        }
    )
    if yardstick:
        predictable = mean[CHANCE] - mean[yardstick]
        table["share_of_predictable"] = (mean[CHANCE] - mean) / (predictable if predictable > 0 else np.nan)
    return table.sort_values("new_people_nll", kind="stable").rename_axis("model").reset_index()


def _shortfalls(data: ChoiceData, nll: pd.DataFrame, yardstick: str) -> pd.DataFrame:
    gaps, person, tables = nll.sub(nll[yardstick], axis=0).drop(columns=yardstick), data.person_numbers(), []
    for kind, is_kind in _kinds_of_trial(data):
        if (rows := is_kind & data.is_free()).any():
            gap, error = _per_choice(gaps[rows], person[rows])
            table = pd.DataFrame(
                {"trials": kind, "choices": rows.sum(), "versus": yardstick, "nll_above": gap, "se": error}
            )
            tables.append(table.rename_axis("model").reset_index())
    return pd.concat(tables, ignore_index=True)


def _kinds_of_trial(data: ChoiceData) -> Iterator[tuple[str, Bools]]:
    """Each is set beside the last trial with the same stimulus, and its payoff beside the mean up to it."""
    series = numbered(session_numbers(data), data.stimulus_numbers())
    action, previous, place = data.trials.action.to_numpy(), previous_in(series), places_in(series)
    follows, stays = previous >= 0, (previous >= 0) & (action == action[previous])
    reward = pd.Series(data.shown_rewards())
    usual = reward.fillna(0).groupby(series).cumsum() / reward.notna().groupby(series).cumsum()
    run = places_in(numbered(series, pd.Series(~stays).groupby(series).cumsum().to_numpy()))
    yield "all", np.ones(len(action), np.bool_)
    yield f"the first {_EARLY}", place <= _EARLY
    yield "later ones", place > _EARLY
    yield "after a good payoff", follows & (reward > usual).to_numpy()[previous]
    yield "after a poor payoff", follows & (reward < usual).to_numpy()[previous]
    yield f"after {_LONG_RUN} alike", follows & (run[previous] >= _LONG_RUN)
    yield "the person stays", stays
    yield "the person switches", follows & ~stays
