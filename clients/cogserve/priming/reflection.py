"""A step seen in a mirror is as good a lesson as the step itself."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cogserve.priming.steps import RecordedSteps
from cogserve_api.options import OptionTable


class Mirror(NamedTuple):
    opposite: Callable[[str], str]  # of a choice's label
    sign: float  # what it multiplies an observation by


def with_reflections(steps: RecordedSteps, mirror: Mirror, options: OptionTable) -> RecordedSteps:
    """The steps followed by their reflections, unless the opposite of some choice was not on offer."""
    choice = steps.choice.copy()
    for number, position in np.unique(np.column_stack([steps.before_set, steps.choice]), axis=0):
        labels = options.labels[options.rows(number)]
        if (opposite := mirror.opposite(labels[position])) not in labels:
            return steps
        choice[(steps.before_set == number) & (steps.choice == position)] = labels.index(opposite)
    reflected = replace(
        steps, before=mirror.sign * steps.before, choice=choice, after=mirror.sign * steps.after
    )
    return RecordedSteps.joined([steps, reflected])
