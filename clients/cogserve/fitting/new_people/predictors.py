"""The three ways in which a model learns from a fold's known people, and predicts its new ones."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cogserve.data.choice_data import ChoiceData
from cogserve.fitting.estimation import FitJob
from cogserve.fitting.hierarchical.scale import Scale
from cogserve.fitting.hierarchical.study import NINETY_FIVE
from cogserve.fitting.likelihood import Likelihood
from cogserve.fitting.new_people import forecast, population
from cogserve.fitting.new_people.crowd import crowd_of
from cogserve.fitting.new_people.folds import Fold
from cogserve.fitting.setting import shown_together
from cogserve_api.arrays import TERMINATED, TRUNCATED, Floats
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_api.v1.scoring_pb2 import TrainOnPeopleRequest
from cogserve_specs.base import AgentSpec

NETWORK = "network"

_MOST_TRIALS_FOR_A_POPULATION, _MOST_TRIALS_FOR_A_NETWORK, _MOST_TRIALS_FOR_A_GRID = 100_000, 1_000_000, 1500
_TRAINING_WORK = 20e9
_LAPSES = np.arange(1, 51) / 50


class Prediction(NamedTuple):
    trials: pd.DataFrame  # the `log_probability` of each `row` of the data that is a new person's
    learned: pd.DataFrame  # a `value`, and perhaps a `spread`, for each `setting`
    people: pd.DataFrame  # where it learned a population from everybody: each one's parameters


def predict(fold: Fold) -> Prediction:
    if fold.model.has_likelihood():
        return _by_population(fold)
    return _by_training(fold) if fold.model.needs_training() else _by_tracing(fold)


def _prediction(
    fold: Fold, log_probability: Floats, learned: Iterable[Any] = (), people: Iterable[Any] = ()
) -> Prediction:
    return Prediction(
        pd.DataFrame({"row": np.flatnonzero(fold.new_rows), "log_probability": log_probability}),
        pd.DataFrame(learned, columns=["setting", "value", "spread"]).astype(
            {"value": "str", "spread": float}
        ),
        pd.DataFrame(people, columns=["participant", "parameter", "estimate", "low", "high"]),
    )


def work(fold: Fold) -> float:
    """Roughly the nanoseconds that it takes."""
    model, data, spec = fold.model, fold.data, fold.spec
    lengths = np.diff(data.session_starts()).astype(np.float64)
    replay = (
        model.any_agent()
        .scoring_work(lengths, len(data.labels), spec.draws if model.has_likelihood() else spec.copies)
        .sum()
    )
    if model.has_likelihood():
        return float(replay * (population.LIKELIHOODS + forecast.LIKELIHOODS * fold.is_new.mean()))
    return _TRAINING_WORK if model.needs_training() else float(replay * fold.is_new.mean())


def rehearse(fold: Fold) -> None:
    """Score a trial or two, so that whatever a service refuses shows at once."""
    model, data = fold.model, next(fold.data.by_design()).rows(slice(2))
    if model.has_likelihood():
        FitJob(fold.terms()._replace(data=data), fold.spec, fold.services).rehearse()
    elif model.needs_training():
        Likelihood(fold.services[model.agent().service], model.agent(), data.task_info(), data).close()
    else:
        for settings in model.grid_points():
            _votes(fold, model.any_agent(**settings), _task_for_learners(fold.data), data)


def _by_population(fold: Fold) -> Prediction:
    job, seed = FitJob(fold.terms(), fold.spec, fold.services), fold.spec.seed
    if not (ranges := job.group.ranges()):
        return _prediction(
            fold, _by_design(fold.new_people, lambda alike: _scores(job.likelihood(alike, False), alike))
        )
    scale = Scale(ranges)
    with ExitStack() as opened:
        known = fold.known_people(_MOST_TRIALS_FOR_A_POPULATION).by_design()
        crowds = [opened.enter_context(crowd_of(job, alike)) for alike in known]
        learned = population.learn_population(
            crowds, scale.points([np.mean(span.typical) for span in ranges.values()]), seed
        )

    def everybody() -> Iterator[tuple[Any, ...]]:
        for some in (
            some for alike in fold.data.by_design() for some in alike.in_parts(forecast.TRIALS_AT_ONCE)
        ):
            with crowd_of(job, some) as crowd:
                means, variances = population.posteriors_under(learned, crowd, seed)
            ends = np.dstack(
                [scale.values(means + way * NINETY_FIVE * np.sqrt(variances)) for way in (0, -1, 1)]
            )
            for person, own in zip(some.trials.participant.unique(), ends, strict=True):
                yield from ((person, name, *values) for name, values in zip(scale.names, own, strict=True))

    return _prediction(
        fold,
        _by_design(fold.new_people, lambda alike: forecast.forecast(job, alike, learned)),
        zip(
            scale.names,
            scale.values(learned.centre),
            scale.width(learned.centre, learned.spread),
            strict=True,
        ),
        () if fold.number else everybody(),
    )


def _by_training(fold: Fold) -> Prediction:
    agent, task = fold.model.agent(), fold.data.task_info()
    service, known = fold.services[agent.service], _whole_lives(fold.known_people(_MOST_TRIALS_FOR_A_NETWORK))
    with Likelihood(service, agent, task, known, key=fold.spec.seed) as trainer:
        spec = trainer.stub.TrainOnPeople(TrainOnPeopleRequest(cohort=trainer.id)).spec
    if not fold.number:
        return _prediction(fold, np.zeros(0), [(NETWORK, spec, None)])
    new = _whole_lives(fold.new_people)
    return _prediction(
        fold, _scores(Likelihood(service, type(agent).model_validate_json(spec), task, new), new)
    )


def _by_tracing(fold: Fold) -> Prediction:
    task, sample = _task_for_learners(fold.known_people()), fold.known_people(_MOST_TRIALS_FOR_A_GRID, 4)

    def shares(settings: dict[str, Any], data: ChoiceData) -> Floats:
        return _by_design(data, lambda alike: _votes(fold, fold.model.any_agent(**settings), task, alike))

    def with_lapse(shares: Floats, lapse: float, data: ChoiceData) -> Floats:
        return np.asarray(np.log((1 - lapse) * shares + lapse * np.exp(-data.chance_nll())))

    tried = [(settings, shares(settings, sample)) for settings in fold.model.grid_points()]
    (settings, _), lapse = max(
        product(tried, _LAPSES), key=lambda each: with_lapse(each[0][1], each[1], sample).sum()
    )
    learned = [(name, str(value), None) for name, value in (settings | {"lapse": lapse}).items()]
    return _prediction(fold, with_lapse(shares(settings, fold.new_people), lapse, fold.new_people), learned)


def _votes(fold: Fold, agent: AgentSpec, task: TaskInfo, data: ChoiceData) -> Floats:
    own = data.task_info()
    own.MergeFrom(task)
    return np.exp(
        _scores(
            Likelihood(fold.services[agent.service], agent, own, data, fold.spec.seed, fold.spec.copies), data
        )
    )


def _task_for_learners(known: ChoiceData) -> TaskInfo:
    """What a task tells its players of its payoffs and its length."""
    task = shown_together(known).task
    task.max_steps = 2 if "ended" in known.trials else math.ceil(np.median(np.diff(known.session_starts())))
    return task


def _scores(likelihood: Likelihood, data: ChoiceData) -> Floats:
    with likelihood:
        return likelihood.by_trial(np.arange(len(data.person_starts()) - 1), {})


def _by_design(data: ChoiceData, find: Callable[[ChoiceData], Floats]) -> Floats:
    """A value for each row, found for each group of people with one design."""
    found = np.empty(len(data.trials))
    for alike in replace(data, trials=data.trials.reset_index(drop=True)).by_design() if len(found) else ():
        found[alike.trials.index] = find(alike)
    return found


def _whole_lives(data: ChoiceData) -> ChoiceData:
    """Each person as one history, in which a cut ends each session."""
    ended = np.where(data.trials.get("ended", False), TERMINATED, np.zeros(len(data.trials), np.uint8))
    ended[data.session_starts()[1:] - 1] = TRUNCATED
    return replace(data, trials=data.trials.assign(session="", ended=ended))
