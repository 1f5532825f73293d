"""Which form of IBL a spec and a task call for."""

from cogserve_api.errors import require
from cogserve_services.ibl.agent import IblAgent
from cogserve_services.ibl.lockstep_agent import LockstepIbl, suits
from cogserve_services.ibl.lone_agent import LoneIbl
from cogserve_services.ibl.matching_agent import MatchingIbl
from cogserve_services.ibl.return_agent import ReturnIbl
from cogserve_services.interfaces import Cohort, Learner
from cogserve_specs.agents.ibl import IblSpec


def create(spec: IblSpec, cohort: Cohort) -> Learner[IblSpec]:
    task = cohort.task
    continuous = any(feature.continuous for feature in (*task.observation, *task.attributes))
    if spec.matching or (continuous and not spec.similarity and spec.mismatch_penalty is not None):
        require(not cohort.parameters["lapse"].any(), "lapse: it cannot be used with 'matching'")
        return MatchingIbl(spec, cohort)
    if spec.credit_discount(task.sequential):
        return ReturnIbl(spec, cohort)
    if cohort.size == 1:
        return LoneIbl(spec, cohort)
    return LockstepIbl(spec, cohort) if suits(spec, cohort) else IblAgent(spec, cohort)
