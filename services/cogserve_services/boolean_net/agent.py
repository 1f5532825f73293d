"""The network learns a truth table where there is something to observe, and gambles where there is not."""

from cogserve_api.errors import require
from cogserve_services.boolean_net.gambling import Gambler
from cogserve_services.boolean_net.networks import NetworkLearner
from cogserve_services.boolean_net.schemes import SchemeLearner
from cogserve_services.interfaces import Cohort
from cogserve_specs.agents.boolean_net import BooleanNetSpec


def create(spec: BooleanNetSpec, cohort: Cohort) -> NetworkLearner:
    if not cohort.task.observation:
        return Gambler(spec, cohort)
    two = len(cohort.task.actions) == 2
    require(two, "task.actions: given an observation, boolean_net needs exactly two options, by label")
    return SchemeLearner(spec, cohort)
