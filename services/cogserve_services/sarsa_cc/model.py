"""The task's model, as it is taught page by page."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cogserve_api.arrays import AnyArray, Floats, Ints, Keys, unpack, unpack_indices, unpack_numbers
from cogserve_api.errors import require
from cogserve_api.v1.model_pb2 import StatePage
from cogserve_services.sarsa_cc.coding import Coding

MOST_STATES = 10_000
MOST_BRANCHES = 100


class TaskModel(NamedTuple):
    """`StatePage` describes the fields. State `s` has the options `first[s]` to `first[s + 1]`."""

    total: Ints  # one number
    observation: Floats
    reward: Floats
    first: Ints
    successor: NDArray[np.int32]
    probability: Floats
    key: Keys  # the hash of each option's attributes


def blank_model(features: int, branches: int = 0, total: int = 0) -> TaskModel:
    return TaskModel(
        np.array([total]),
        np.zeros((0, features)),
        np.zeros(0),
        np.zeros(1, np.int64),
        np.zeros((0, branches), np.int32),
        np.zeros((0, branches)),
        np.zeros(0, np.uint64),
    )


def is_whole(model: TaskModel) -> bool:
    return bool(0 < len(model.reward) == model.total[0])


def with_page(model: TaskModel, page: StatePage, coding: Coding) -> TaskModel:
    """A page that starts at state 0 begins a new model."""
    features = model.observation.shape[1]
    require(1 <= page.branches <= MOST_BRANCHES, f"states.branches: must be from 1 to {MOST_BRANCHES}")
    if page.first == 0:
        model = blank_model(features, page.branches, page.total)
    follows = page.first == len(model.reward) and page.total == model.total[0]
    follows &= page.branches == model.successor.shape[1]
    require(follows, "states.first: pages must come in order, from 0, and agree on total and branches")
    options = unpack_indices(page.options, "states.options")
    require((options >= 0).all(), "states.options: none may be negative")
    shape = (int(options.sum()), page.branches)
    attributes = unpack_numbers(page.attributes, "states.attributes", shape[0], coding.described)
    added: tuple[AnyArray, ...] = (
        unpack_numbers(page.observation, "states.observation", len(options), features),
        unpack_numbers(page.reward, "states.reward", len(options)),
        model.first[-1] + options.cumsum(),
        unpack(page.successor, np.int32, "states.successor", *shape),
        unpack_numbers(page.probability, "states.probability", *shape),
        coding.attributes(attributes)[1],
    )
    known: tuple[AnyArray, ...] = model[1:]
    longer = TaskModel(model.total, *(np.concatenate(pair) for pair in zip(known, added, strict=True)))
    check(longer, "states", since=len(model.successor))
    return longer


def check(model: TaskModel, field: str, since: int = 0) -> None:
    """Refuse a model that would send compiled code out of bounds. Options before `since` were checked."""
    total, first = model.total[0], model.first
    require(
        len(model.reward) <= total <= MOST_STATES,
        f"{field}: a model holds its total, at most {MOST_STATES:,}",
    )
    laid_out = first[0] == 0 and (first[1:] >= first[:-1]).all() and first[-1] == len(model.successor)
    require(laid_out, f"{field}: the model's options are out of order")
    successor, probability = model.successor[since:], model.probability[since:]
    require(((successor >= 0) & (successor < total)).all(), f"{field}: a successor is not one of the states")
    sums_to_one = (probability >= 0).all() and np.allclose(probability.sum(axis=1), 1)
    require(sums_to_one, f"{field}: an option's probabilities must add up to 1")
