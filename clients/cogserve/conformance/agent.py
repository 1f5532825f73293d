"""What AgentService promises."""

import numpy as np

from cogserve.conformance.subjects import KEYS, AgentSubject, expect, refused
from cogserve.transport.cohorts import Agents
from cogserve_api.arrays import pack
from cogserve_api.errors import FailedPrecondition, InvalidArgument


def test_evaluation_is_repeatable_and_changes_nothing(subject: AgentSubject) -> None:
    game = subject.game()
    game.play(20)
    agents = game.cohort
    assert isinstance(agents, Agents)
    snapshot, view = agents.snapshot(), game.loop.view._replace(members=np.array([2, 0, 2]))
    first, second = (agents.evaluate(view, KEYS) for _ in range(2))
    expect(np.array_equal(first, second), "the same question got two answers")
    expect(agents.snapshot() == snapshot, "the cohort changed")


def test_a_reward_that_is_not_a_number_is_refused_and_changes_nothing(subject: AgentSubject) -> None:
    game = subject.game()
    (step, request), snapshot = subject.next_change(game), game.cohort.snapshot()
    for rewards in ([0, 0, np.nan], [0, np.inf, 0], [0]):
        request.feedback.reward = pack(rewards, np.float64)
        with refused(InvalidArgument, "reward"):
            step(request)
    expect(game.cohort.snapshot() == snapshot, "the cohort changed")


def test_an_unknown_option_set_is_refused_and_changes_nothing(subject: AgentSubject) -> None:
    game = subject.game()
    (step, request), snapshot = subject.next_change(game), game.cohort.snapshot()
    request.situation.option_sets = pack([1, 2, 3], np.uint64)
    with refused(InvalidArgument, "option_sets"):
        step(request)
    expect(game.cohort.snapshot() == snapshot, "the cohort changed")


def test_one_option_set_can_stand_for_every_member(subject: AgentSubject) -> None:
    answers = []
    for repeats in (1, len(KEYS)):
        step, request = subject.next_change(subject.game())
        request.situation.option_sets = request.situation.option_sets[:8] * repeats
        answers.append(step(request).choices)
    expect(answers[0] == answers[1], "naming the set once was not the same as naming it for each member")


def test_cannot_give_feedback_before_a_decision(subject: AgentSubject) -> None:
    game, newcomer = subject.game(), subject.open()
    step, request = subject.next_change(game)
    newcomer.options, request.cohort = game.environment.options, newcomer.id
    newcomer.send_option_sets()
    with refused(FailedPrecondition):
        newcomer.change(step, request)
