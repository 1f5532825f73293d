"""What a primed member makes of an option that nobody showed it, where the spec sets no default utility.

An unprimed agent is hopeful, and so tries everything. That would make a primed one avoid just what it was
shown, so it takes such an option to be a little worse than the worst that it saw. Only on independent trials
does it stay hopeful while it learns, since there a try derails nothing.
"""

import numpy as np

from cogserve_api.arrays import Floats, Ints
from cogserve_services.ibl.parameters import Parameters
from cogserve_services.interfaces import Cohort, State, overwrite, take

_A_LITTLE = 1e-6


class Untried:
    def __init__(self, cohort: Cohort) -> None:
        self._unset, self._sequential = np.isnan(cohort.parameters["default_utility"]), cohort.task.sequential
        self.utility: Floats | None = None  # NaN for a member that has been shown nothing

    def note(self, members: Ints, shown: Floats) -> None:
        if self.utility is None:
            self.utility = np.full(len(self._unset), np.nan)
        self.utility[members] = np.fmin(
            self.utility[members], shown.min() - _A_LITTLE * (1 + abs(shown.min()))
        )

    def applied(self, parameters: Parameters, in_test: bool = False) -> Parameters:
        if self.utility is None or not (in_test or self._sequential):
            return parameters
        primed = self._unset & ~np.isnan(self.utility)
        return parameters._replace(default_utility=np.where(primed, self.utility, parameters.default_utility))

    def state(self) -> State:
        return {} if self.utility is None else {"untried": self.utility}

    def restore(self, saved: State) -> None:
        """Takes its own part out of `saved`."""
        self.utility = np.empty(len(self._unset)) if "untried" in saved else None
        overwrite(self.state(), take(saved, "untried"))
