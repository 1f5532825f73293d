import pytest

from cogserve.conformance import promises
from cogserve.conformance.subjects import AgentSubject, Subject
from cogserve.transport.connections import Services
from tests.examples import AGENT_KINDS, PAIRS, TASK_KINDS, small_agent, small_task


@pytest.fixture(params=["embedded", "grpc"])
def connect(request, served):
    return lambda service: Services(served(service) if request.param == "grpc" else {})[service]


@pytest.mark.parametrize("promise", promises(Subject))
@pytest.mark.parametrize("kind", TASK_KINDS)
def test_every_task_keeps_its_promises(kind, promise, connect):
    with Subject(connect("environment"), small_task(kind)) as subject:
        promises(Subject)[promise](subject)


@pytest.mark.parametrize("promise", promises(AgentSubject))
@pytest.mark.parametrize("kind", AGENT_KINDS)
def test_every_agent_keeps_its_promises(kind, promise, connect):
    agent, task = small_agent(kind), next(task for player, task in PAIRS if player == kind)
    with AgentSubject(connect(agent.service), small_task(task), agent, Services()["environment"]) as subject:
        promises(AgentSubject)[promise](subject)


@pytest.mark.parametrize(
    "promise",
    [
        "test_a_member_does_not_depend_on_its_neighbours",
        "test_a_restored_cohort_carries_on_exactly",
        "test_evaluation_is_repeatable_and_changes_nothing",
    ],
)
@pytest.mark.parametrize(("kind", "task"), [pair for pair in PAIRS if pair[1] != "bandit"])
def test_every_accepted_pair_plays_reproducibly(kind, task, promise):
    agent, services = small_agent(kind), Services()
    with AgentSubject(services[agent.service], small_task(task), agent, services["environment"]) as subject:
        promises(AgentSubject)[promise](subject)
