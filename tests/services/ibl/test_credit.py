import pytest

from cogserve_api.errors import Unimplemented
from cogserve_services.ibl import credit
from tests.learners import ONLY, make, situation, toy_task, transitions

STATES = [[0], [1], [2]]


def utilities(agent):
    """What it remembers of option `a` in each state."""
    found = []
    for state in STATES:
        agent.choose(ONLY, situation(state))
        found += agent.explain(0, situation(state))[0].outcome.tolist()
    return found


def agent_for(continuous, **settings):
    matching = (
        {"threshold": 0.99, "similarity": "distance", "retrieval": "per_action"} if continuous else None
    )
    return make(
        {"kind": "ibl", "discount": 0.5, "matching": matching, **settings},
        toy_task(1, "ab", continuous=continuous),
    )


@pytest.mark.parametrize("continuous", [True, False])
@pytest.mark.parametrize("watched", [True, False])
@pytest.mark.parametrize(
    ("settings", "ending", "expected"),
    [
        ({}, 1, [1 + 2 / 2 + 6 / 4, 2 + 6 / 2, 6]),
        ({}, 2, [3.5 + 6 / 8, 5 + 6 / 4, 6 + 6 / 2]),  # cut short: the mean reward, 3, is worth 6 for ever
        ({"utility": "reward"}, 1, [1, 2, 6]),
    ],
)
def test_a_choice_is_remembered_with_its_return(continuous, watched, settings, ending, expected):
    agent, rewards, endings = agent_for(continuous, **settings), [1, 2, 6], [0, 0, ending]
    if watched:
        agent.watch(ONLY, transitions(STATES, 0, rewards, endings))
    for state, reward, end in [] if watched else zip(STATES, rewards, endings, strict=True):
        agent.choose(ONLY, situation(state))
        agent.learn(ONLY, transitions([state], 0, reward, end))
    assert utilities(agent) == pytest.approx(expected)


def test_an_episode_that_never_ends_is_credited_all_the_same(monkeypatch):
    monkeypatch.setattr(credit, "LONGEST_WAIT", 3)
    agent = agent_for(False)
    for state in STATES:
        agent.choose(ONLY, situation(state))
        agent.learn(ONLY, transitions([state], 0, 1))
    assert utilities(agent) == [2, 2, 2]


def test_returns_cannot_be_revised_as_if_they_were_rewards():
    with pytest.raises(Unimplemented, match="utility: reward"):
        agent_for(False).revise(0, 0, 1)
