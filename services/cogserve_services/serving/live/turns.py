"""A live agent and its caller take turns: a choice, then its result."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from cogserve_api.arrays import GOES_ON, TERMINATED, TRUNCATED, Floats
from cogserve_api.errors import FailedPrecondition, InvalidArgument, require
from cogserve_api.live import Choose, Decision, Offer, Result
from cogserve_services.interfaces import Situation
from cogserve_services.serving.live.agent import LiveAgent, Question, Step
from cogserve_services.serving.live.vocabulary import Options, infer_task


def check_choice(agent: LiveAgent, change: Choose) -> Step:
    """Its step gives a `Decision`."""
    if not agent.started:
        return partial(_choose_first, agent, change)
    offer, observed, result = change
    ledger, observation = agent.ledger, agent.vocabulary.observation(observed)
    if familiar := agent.familiar.get(_key(offer) if offer.attributes else offer):
        options = familiar.options
    else:
        options = agent.vocabulary.options(offer, observation)
        agent.check_labels(options.labels, "options")
    if ledger.awaits_result and not (result and result.decision in (0, ledger.decisions)):
        raise FailedPrecondition(f"decision {ledger.decisions} awaits its result; respond to it first")
    take_result = result and check_result(agent, result)
    return partial(_choose, agent, change, familiar, options, observation, take_result)


def check_result(agent: LiveAgent, result: Result) -> Step:
    """Its step gives the number of the decision that the result was for."""
    ledger, latest = agent.ledger, agent.question
    if result.decision > ledger.decisions:
        raise InvalidArgument(f"result.decision: the latest is {ledger.decisions}")
    if not (latest and ledger.awaits_result and result.decision in (0, ledger.decisions)):
        return _check_revision(agent, result)
    reward, final = result.reward, None
    position = ledger.position if result.taken is None else _position(agent, result.taken, latest)
    if result.skipped:
        require(reward is None, "result.reward: a skipped trial has none")
    elif reward is None:
        reward = agent.learner.expected_reward(0, latest.situation, position)
    if result.final_observation:
        observation = agent.vocabulary.observation(result.final_observation, "final_observation")
        final = Situation(observation, latest.situation.option_set)
    ending = TERMINATED if result.terminated else TRUNCATED if result.truncated else GOES_ON
    return partial(_settle, agent, position, reward, ending, final)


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
    """It equals an offer that has no attributes."""
    return offer.labels, tuple(tuple(values.items()) for values in offer.attributes), offer.literal


def _position(agent: LiveAgent, taken: Offer | int, latest: Question) -> int:
    if isinstance(taken, Offer):
        return agent.vocabulary.position(taken, latest.options, latest.situation.observation)
    require(taken < len(latest.options.labels), "result.position: there is no such option")
    return taken


def _choose_first(agent: LiveAgent, change: Choose) -> Any:
    agent.begin(infer_task(change.offer, change.observation))
    return check_choice(agent, change)()


def _choose(
    agent: LiveAgent,
    change: Choose,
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
        agent.note_words([change.observation, *change.offer.attributes])
        if not agent.vocabulary.lister:
            agent.familiar[_key(change.offer)] = question
    elif change.observation:
        question = Question(options, Situation(observation, question.situation.option_set))
        agent.note_words([change.observation])
    ledger = agent.ledger
    if ledger.HasField("held_reward"):
        _learn(agent, ledger.held_reward, GOES_ON, question.situation)
        ledger.ClearField("held_reward")
    position = ledger.position = agent.learner.choose_alone(question.situation)
    number = ledger.decisions = ledger.decisions + 1
    agent.question, ledger.awaits_result = question, True
    return options.decision(number, position)


def _settle(
    agent: LiveAgent, position: int, reward: float | None, ending: int, final: Situation | None
) -> int:
    """A skipped trial has no reward. Within an episode, a reward waits for the situation that it led to."""
    ledger = agent.ledger
    ledger.position, ledger.awaits_result = position, False
    if reward is not None and ending == GOES_ON and agent.cohort.task.sequential:
        ledger.held_reward = reward
    elif reward is not None:
        _learn(agent, reward, ending, final)
    return ledger.decisions


def _revise(agent: LiveAgent, decision: int, reward: float) -> int:
    ledger = agent.ledger
    if decision == ledger.decisions and ledger.HasField("held_reward"):
        ledger.held_reward = reward
    else:
        agent.learner.revise(0, ledger.decisions - decision, reward)
    return decision


def _learn(agent: LiveAgent, reward: float, ending: int, after: Situation | None) -> None:
    before = agent.latest(0)
    option = agent.cohort.options.first.item(before.option_set.item()) + agent.ledger.position
    agent.learner.learn_alone(before, option, reward, ending, after or before)
