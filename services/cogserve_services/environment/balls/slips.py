"""Labelling errors: now and then the balls are labelled as if the scale had given another answer.

That rules out the true case for good. The odd ball stays in play under a wrong label, so the episode ends in
a wrong answer, in none, or in an answer of the scale that the labels cannot explain.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cogserve_api.arrays import Ints, Keys
from cogserve_services.environment.balls.rules import BALANCED, BANK, HN, LN, N, U
from cogserve_services.numerics.compiled import lean_kernel
from cogserve_services.streams import below, uniform

RIGHTLY_LABELLED = -1


class Slips(NamedTuple):
    streams: Keys
    label: Ints  # the odd ball's, once a slip has been made


@lean_kernel
def misread(answer: int, successors: NDArray[np.int32], rate: float, streams: Keys, member: int) -> int:
    """The answer that is labelled for: with this chance another that the labels allow, if there is one."""
    if rate and successors[answer] >= 0 and uniform(streams, member) < rate:
        turn = 1 + below(streams, member, 2)
        for other in (answer + turn) % 3, (answer - turn) % 3:
            if successors[other] >= 0:
                return other
    return answer


@lean_kernel
def follow_labels(label: int, container: int, answer: int) -> int:
    """The label that a ball gets, as `rules.relabel` gives it to all the balls in its container."""
    if answer == BALANCED:
        return label if container == BANK else N
    suspected = N if container == BANK else HN if container == answer else LN
    return suspected if label in (U, suspected) else N
