"""The section of a fit's report in which one person can be looked up. `page_parts/people.js` shows it."""

import string
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.dataset as ds

from cogserve.fitting.fit import Fits
from cogserve.report.fits.people import PROBABILITY, Standing, everybody_in, scores_of, standings
from cogserve.report.page import Block, Lookup, Section, Table, number
from cogserve_api.arrays import AnyArray
from cogserve_specs.fit import CHANCE

_DIGITS = string.digits + string.ascii_letters
"""One of these stands for the option that was chosen, or for a probability from 0 to 1 in even steps."""
_MOST_OPTIONS, _MOST_TRIALS = 12, 2000
_MOST_PEOPLE, _MOST_ESTIMATES, _MOST_DIGITS = 2000, 30_000, 2_000_000
"""With these, the section takes about 4 MB at most."""


def lookup_section(folder: Path, results: Fits) -> Section:
    everybody = everybody_in(results)
    estimates = len(results.parameters) / len(everybody) + len(results.spec.models)
    scores = scores_of(results)
    ranked = standings(results, scores, everybody[: min(_MOST_PEOPLE, int(_MOST_ESTIMATES / estimates))])
    wanted, notes = _within_room(results, ranked)
    traces = _traces(folder, results, wanted)
    people = [
        {
            "id": person,
            "about": _about(person, own, scores.criterion, results.spec.pooled),
            "rows": [[each.model, _score(each.score), each.estimates, each.flags] for each in own],
            **traces.get(person, {"probabilities": {}}),
        }
        for person, own in ranked.items()
    ]
    missing = ""
    if len(ranked) < len(everybody):
        missing = (
            f"Only the first {len(ranked):,} of the {len(everybody):,} participants are here. The rest are "
            f"in {scores.file}, parameters.csv and regressors.parquet."
        )
    columns = ["model", scores.criterion, "estimates [95%]", "flags"]
    blocks: list[Block] = [*filter(None, [missing, *notes])]
    blocks.append(Lookup({"columns": columns, "digits": _DIGITS, "people": people, "missing": missing}))
    if len(ranked) > 1 and not results.spec.pooled:
        rows = [
            [person, best.model, second.score - best.score, second.model, best.flags]
            for person, (best, second, *_) in ranked.items()
        ]
        headings = ["participant", "best model", f"its lead in {scores.criterion}", "over", "its flags"]
        blocks.append(Table(pd.DataFrame(rows, columns=headings), scores.file, of_people=True))
    return Section("Person by person", blocks)


def _score(value: float) -> str:
    return f"{value:,.1f}" if value >= 10 else number(value)


def _about(person: str, ranked: list[Standing], criterion: str, pooled: bool) -> str:
    best, second, *_ = ranked
    if pooled:
        return f"Everybody shares one set of estimates, and {best.model} is the best by {criterion}."
    if best.model == CHANCE:
        return f"No model beats chance by {criterion} for participant {person}."
    lead = f"ahead of {second.model} by {number(second.score - best.score)} in {criterion}"
    flags = f" It is flagged: {best.flags}." if best.flags else ""
    return f"The best model of participant {person} is {best.model}, {lead}.{flags}"


def _within_room(
    results: Fits, ranked: Mapping[str, list[Standing]]
) -> tuple[dict[str, list[str]], list[str]]:
    """For each person, the models whose probabilities the page can hold, and a note of any that it can't."""
    traced, data = set(results.fits.model), results.data
    wanted = {person: [each.model for each in own if each.model in traced] for person, own in ranked.items()}
    trials = np.diff(data.person_starts()).clip(max=_MOST_TRIALS)[: len(ranked)]
    digits = trials * data.own_options().sum(axis=1).clip(max=_MOST_OPTIONS)[: len(ranked)]
    if trials.sum() + digits.sum() * len(traced) <= _MOST_DIGITS:
        return wanted, []
    models = max(1, (_MOST_DIGITS - trials.sum()) // digits.sum())
    people = int((trials + models * digits).cumsum().searchsorted(_MOST_DIGITS, "right"))
    whose = "each person's" if people == len(ranked) else f"the first {people:,} people's"
    best = "model" if models == 1 else f"{models} models"
    note = f"There is room here for {whose} trials under their best {best}. regressors.parquet has the rest."
    return {person: own[:models] for person, own in list(wanted.items())[:people]}, [note]


def _traces(folder: Path, results: Fits, wanted: Mapping[str, list[str]]) -> dict[str, dict[str, Any]]:
    labels, traces = np.array(results.data.labels, object), dict[str, dict[str, Any]]()
    lengths = dict(zip(wanted, np.diff(results.data.person_starts()).tolist(), strict=False))
    for (person, model), (choices, probabilities) in _regressors(folder, results.data.labels, wanted):
        open_to_them = np.flatnonzero(~np.isnan(probabilities).all(axis=0))
        picks = np.bincount(choices, minlength=len(labels))[open_to_them]
        options = np.sort(open_to_them[np.argsort(-picks, kind="stable")[:_MOST_OPTIONS]])
        places = np.full(len(labels), len(options))
        places[options] = np.arange(len(options))
        cut = _note_on_cuts(lengths[person], len(open_to_them))
        trace = {"options": labels[options].tolist(), "choices": _spelt(places[choices]), "cut": cut}
        steps = (np.nan_to_num(probabilities[:, options].T) * (len(_DIGITS) - 1)).round().astype(np.int64)
        traces.setdefault(person, trace | {"probabilities": {}})["probabilities"][model] = [
            *map(_spelt, steps)
        ]
    return traces


def _note_on_cuts(trials: int, options: int) -> str:
    kept = []
    if trials > _MOST_TRIALS:
        kept.append(f"the first {_MOST_TRIALS:,} of their {trials:,} trials")
    if options > _MOST_OPTIONS:
        kept.append(f"the {_MOST_OPTIONS} options that they chose most")
    return f"These are {' and '.join(kept)}; regressors.parquet has the rest." if kept else ""


def _regressors(
    folder: Path, labels: list[str], wanted: Mapping[str, list[str]]
) -> Iterator[tuple[tuple[str, str], tuple[AnyArray, AnyArray]]]:
    """By person and model: the place of each choice among the labels, and each trial's probabilities."""
    if not any(wanted.values()):
        return
    columns = [PROBABILITY + label for label in labels]
    table = ds.dataset(folder.absolute() / "regressors.parquet")
    kept = pc.field("participant").isin(list(wanted)) & (pc.field("trial") <= _MOST_TRIALS)
    stored = [name for name in columns if name in table.schema.names]
    pieces = defaultdict(list)
    for batch in table.to_batches(
        ["participant", "model", "choice", *stored], filter=kept, batch_readahead=1
    ):
        rows = batch.to_pandas()
        choices = pd.Index(labels).get_indexer(rows.choice)
        probabilities = rows.reindex(columns=columns).to_numpy(np.float32)
        for (who, model), own in rows.groupby(["participant", "model"]).indices.items():
            if model in wanted[who]:
                pieces[who, model].append((choices[own], probabilities[own]))
    for key, own in pieces.items():
        yield key, (np.concatenate([each for each, _ in own]), np.concatenate([each for _, each in own]))


def _spelt(places: AnyArray) -> str:
    return np.frombuffer(_DIGITS.encode(), np.uint8)[places].tobytes().decode()
