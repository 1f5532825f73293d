"""What the parts of the study share."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from cogserve.replications.study import Study
from cogserve.storage.results import Results
from cogserve_api.arrays import Floats

RUNS = 30

DEFAULTS: dict[str, Any] = {"kind": "boolean_net"}
LITERAL = DEFAULTS | {"preset": "paper"}
MENDED = LITERAL | {"cool_between": [0.3, 1]}
HAPHAZARD = {"search": "haphazard"}
"""Learning off: every perturbation is kept, whatever it does to the energy."""

FITTED = {
    "literal": "",
    "mended": "the cooling rule was changed so that it cools",
    "defaults": "the energy and the search were tuned to learn",
    "fitted": "the loss weight was chosen to give this behaviour",
}

AND = {"kind": "boolean", "function": "and"}


def run(study: Study, name: str, **spec: Any) -> Results:
    """In this process, since it takes less time than starting another."""
    return replace(study, workers=1).run(name, {"participants": RUNS, **spec})


def by_run(results: Results, measure: str) -> Floats:
    """A row for each condition, and a column for each run."""
    return np.asarray(results.participants[measure].to_numpy(np.float64).reshape(-1, RUNS))


def resampled(study: Study, statistic: Callable[..., Any], *samples: Floats) -> tuple[float, float, float]:
    """A statistic of samples that have a row for each run, with its 95% interval over resampled runs."""
    draws = np.random.default_rng(study.seed).integers(RUNS, size=(1000, len(samples), RUNS))
    values = [statistic(*(each[rows] for each, rows in zip(samples, draw, strict=True))) for draw in draws]
    low, high = np.quantile(values, [0.025, 0.975], method="nearest")
    return float(statistic(*samples)), float(low), float(high)


def median_ratio(study: Study, above: Floats, below: Floats) -> tuple[float, float, float]:
    return resampled(study, lambda top, bottom: np.median(top) / max(np.median(bottom), 1), above, below)
