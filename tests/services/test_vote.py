import numpy as np
import pytest

import cogserve
from tests.learners import ONLY, make, situation, toy_task, transitions


def fond_of(option):
    instances = [{"option": each, "outcome": float(each == option)} for each in "abc"]
    return {"kind": "ibl", "instances": instances}


def shares(*favourites):
    spec = {"kind": "vote", "voters": [fond_of(option) for option in favourites]}
    vote = make(spec, toy_task(0, sequential=False), keys=range(600))
    return np.bincount(vote.choose(np.arange(600), situation(np.zeros((600, 0)))), minlength=3) / 600


def test_the_option_named_most_often_is_taken_and_ties_are_fair():
    assert shares("b", "c", "a", "c").tolist() == [0, 0, 1]
    assert shares("a", "c", "c", "a", "b") == pytest.approx([0.5, 0, 0.5], abs=0.06)


def test_every_voter_learns_from_the_option_that_was_taken():
    vote = make({"kind": "vote", "voters": [fond_of("a"), {"kind": "dqn"}]}, toy_task(0, sequential=False))
    vote.choose(ONLY, situation([]))
    vote.learn(ONLY, transitions([], 2, 7))
    ibl, dqn = vote.voters
    assert 7 in ibl.memory.occurrences(0).outcome and dqn.played.steps.position[0, 0] == 2


@pytest.mark.parametrize(
    ("voters", "complaint"),
    [
        ([{"kind": "ibl"}, {"kind": "wsls"}], "the kind 'ibl' or 'dqn'"),
        ([{"kind": "ibl"}, {"kind": "dqn", "priming": {"steps": 5}}], "to the vote, and not to a voter"),
        ([{"kind": "ibl"}, {"kind": "dqn", "decay": 1}], "decay"),
    ],
)
def test_a_voter_that_cannot_take_part_is_refused(voters, complaint):
    with pytest.raises(cogserve.InputError, match=complaint):
        cogserve.run({"task": {"kind": "bandit"}, "agent": {"kind": "vote", "voters": voters}})
