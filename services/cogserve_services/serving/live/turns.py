"""A live agent and its caller take turns: a choice, then its result."""

import math
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from cogserve_api.arrays import GOES_ON, TERMINATED, TRUNCATED, Floats
from cogserve_api.errors import FailedPrecondition, InvalidArgument, require
from cogserve_api.live import Choose, Decision, Offer, Result, Values
from cogserve_services.interfaces import Situation, Transitions
from cogserve_services.serving.live.agent import LiveAgent, Question, Step
from cogserve_services.serving.live.forgone import ForgonePayoffs, TakesAnyForgone, by_action, read_forgone
from cogserve_services.serving.live.vocabulary import Options


def check_choice(agent: LiveAgent, change: Choose) -> Step:
    """Its step gives a `Decision`."""
    if not agent.started:
        return partial(_choose_first, agent, change)
    offer, observed, result, _ = change
    observed = observed and agent.vocabulary.named(observed)
    ledger, observation = agent.ledger, agent.vocabulary.observation(observed)
    if familiar := agent.familiar.get(_key(offer) if offer.attributes else offer):
        options = familiar.options
    else:
        options = agent.vocabulary.options(offer, observation)
        agent.check_labels(options.labels, "options")
    if ledger.awaits_result and not (result and result.decision in (0, ledger.decisions)):
        raise FailedPrecondition(f"decision {ledger.decisions} awaits its result; respond to it first")
    take_result = result and check_result(agent, result)
    choose = partial(_choose, agent, offer, observed, familiar, options, observation, take_result)
    return partial(_compare, agent, change, observed, observation, options, choose) if agent.asks else choose


def check_result(agent: LiveAgent, result: Result) -> Step:
    """Its step gives the number of the decision that the result was for."""
    ledger, latest = agent.ledger, agent.question
    if result.decision and result.decision > ledger.decisions:
        raise InvalidArgument(f"result.decision: the latest is {ledger.decisions}")
    if not (latest and ledger.awaits_result and (not result.decision or result.decision == ledger.decisions)):
        return _check_revision(agent, result)
    reward, final, shown, position = result.reward, None, None, ledger.position
    if result.taken is not None:
        field = "result.position" if isinstance(result.taken, int) else "choice"
        position = agent.vocabulary.position(
            result.taken, latest.options, latest.situation.observation, field
        )
    if result.skipped:
        require(reward is None, "result.reward: a skipped trial has none")
        require(
            not (result.withheld or result.forgone), "result.skipped: such a trial has no feedback at all"
        )
    elif result.withheld:
        reward = math.nan
    elif reward is None:
        reward = agent.learner.expected_reward(0, latest.situation, position)
    if result.forgone:
        shown = read_forgone(agent, result.forgone, latest, position)
    if result.final_observation:
        named = agent.vocabulary.named(result.final_observation, "final_observation")
        final = Situation(
            agent.vocabulary.observation(named, "final_observation"), latest.situation.option_set
        )
    ending = TERMINATED if result.terminated else TRUNCATED if result.truncated else GOES_ON
    return partial(_settle, agent, position, reward, ending, final, shown)


def _check_revision(agent: LiveAgent, result: Result) -> Step:
    if not result.decision:
        raise FailedPrecondition("no decision awaits a result; to revise an earlier one, name it")
    if result.reward is None:
        raise InvalidArgument("result.reward: a revision needs one")
    if result != Result(result.reward, result.decision):
        raise InvalidArgument(
            f"result: only the reward of decision {result.decision} can be revised; "
            "give the choice that was taken, or an ending, with its first response"
        )
    return partial(_revise, agent, result.decision, result.reward)


def _key(offer: Offer) -> Hashable:
    """For `LiveAgent.familiar`. An offer without attributes equals its key, and so can stand for it."""
    return offer.labels, tuple(tuple(values.items()) for values in offer.attributes), offer.literal


def _choose_first(agent: LiveAgent, change: Choose) -> Any:
    agent.begin_with(change.offer, change.observation)
    return check_choice(agent, change)()


def _compare(
    agent: LiveAgent, change: Choose, observed: Values, observation: Floats, options: Options, choose: Step
) -> Any:
    """The choice must wait for any similarities that the learner lacks."""
    assert agent.asks
    agent.note_words([observed, *(agent.vocabulary.spelled(each, "") for each in change.offer.attributes)])
    wanted = agent.asks.wanted(observation, options.attributes, change.comparisons, agent.words)
    return Decision(0, 0, "", False, wanted=tuple(wanted)) if wanted else choose()


def _choose(
    agent: LiveAgent,
    offer: Offer,
    observed: Values,
    question: Question | None,
    options: Options,
    observation: Floats,
    take_result: Step | None,
) -> Decision:
    """A `question` is an earlier one with the same options."""
    if take_result:
        take_result()
    if not question:
        question = Question(options, Situation(observation, np.array([agent.number_of(options)])))
        agent.note_words([observed, *offer.attributes])
        if not agent.vocabulary.lister:
            agent.familiar[_key(offer)] = question
    elif observed:
        question = Question(options, Situation(observation, question.situation.option_set))
        agent.note_words([observed])
    ledger = agent.ledger
    if ledger.HasField("held_reward"):
        _learn(agent, ledger.held_reward, GOES_ON, question.situation, ledger.held_forgone)
        ledger.ClearField("held_reward")
        ledger.ClearField("held_forgone")
    position = ledger.position = agent.learner.choose_alone(question.situation)
    number = ledger.decisions = ledger.decisions + 1
    agent.question, ledger.awaits_result = question, True
    return options.decision(number, position)


def _settle(
    agent: LiveAgent,
    position: int,
    reward: float | None,
    ending: int,
    final: Situation | None,
    shown: ForgonePayoffs | None,
) -> int:
    """A skipped trial has no reward. Within an episode, a reward waits for the situation that it led to."""
    ledger, learner, latest = agent.ledger, agent.learner, agent.question
    ledger.position, ledger.awaits_result = position, False
    if reward is None or not latest:
        return ledger.decisions
    forgone = []
    if shown and not isinstance(learner, TakesAnyForgone):
        forgone = by_action(agent, shown, latest.options.labels[position], reward)
    if ending == GOES_ON and agent.vocabulary.is_sequential:
        ledger.held_reward, ledger.held_forgone[:] = reward, forgone
    else:
        _learn(agent, reward, ending, final, forgone)
    if shown and shown.labels and isinstance(learner, TakesAnyForgone):
        others = agent.cohort.options.add(shown.labels, shown.attributes)
        learner.learn_forgone(Situation(latest.situation.observation, np.array([others])), shown.payoffs)
    return ledger.decisions


def _revise(agent: LiveAgent, decision: int, reward: float) -> int:
    ledger = agent.ledger
    if decision == ledger.decisions and ledger.HasField("held_reward"):
        ledger.held_reward = reward
    else:
        agent.learner.revise(0, ledger.decisions - decision, reward)
    return decision


def _learn(
    agent: LiveAgent, reward: float, ending: int, after: Situation | None, forgone: Sequence[float]
) -> None:
    before, learner = agent.latest(0), agent.learner
    option = agent.cohort.options.first.item(before.option_set.item()) + agent.ledger.position
    if math.isnan(reward) and not learner.learns_without_feedback:
        return None
    if not forgone:
        return learner.learn_alone(before, option, reward, ending, after or before)
    columns = np.array([option]), np.array([reward]), np.array([ending], np.uint8)
    return learner.learn(
        np.zeros(1, np.int64), Transitions(before, *columns, after or before, np.array([forgone[:]]))
    )
