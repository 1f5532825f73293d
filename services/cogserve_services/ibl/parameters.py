"""A spec's numbers, as the arrays that the equations read."""

import math
from collections.abc import Mapping
from typing import NamedTuple, get_args

import numpy as np

from cogserve_api.arrays import Floats, Ints
from cogserve_specs.agents.ibl import IblSpec, SimilarityKind

SIMILARITY_KINDS = get_args(SimilarityKind)
LINEAR, QUADRATIC, RATIO, RATIO_SQUARED, EQUALITY = range(len(SIMILARITY_KINDS))

_COLDEST = 1e-290
"""Stands in for a temperature of 0, at which only the most active instance is retrieved."""


class Parameters(NamedTuple):
    """A value for each member."""

    decay: Floats
    noise: Floats
    temperature: Floats
    default_utility: Floats
    mismatch_penalty: Floats
    decay_row: Ints  # the member's row of `powers`
    powers: Floats  # age ** -decay at place -age, for the common ages: `pow` would be most of the work
    approximate: bool


def read_parameters(spec: IblSpec, given: Mapping[str, Floats], usual_default: float) -> Parameters:
    temperature = np.where(
        np.isnan(given["temperature"]), given["noise"] * math.sqrt(2), given["temperature"]
    )
    decays, default = np.unique(given["decay"]), given["default_utility"]
    return Parameters(
        decay=given["decay"],
        noise=given["noise"],
        temperature=np.maximum(temperature, _COLDEST),
        default_utility=np.where(np.isnan(default), usual_default, default),
        mismatch_penalty=given["mismatch_penalty"],
        decay_row=decays.searchsorted(given["decay"]),
        powers=np.zeros((len(decays), 0)),
        approximate=spec.base_level == "approximate",
    )


class Similarities(NamedTuple):
    """A value for each feature that matches partially."""

    kind: Ints
    weight: Floats
    low: Floats
    high: Floats


def without_noise(given: Mapping[str, Floats]) -> dict[str, Floats]:
    """For `ibl_softmax`: the parameters of the standard agent that has the same memory."""
    return dict.fromkeys(IblSpec.per_member, np.zeros_like(given["decay"])) | dict(given)
