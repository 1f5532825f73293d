import pytest

import cogserve
from cogserve_api.arrays import TERMINATED, TRUNCATED
from cogserve_services.sarsa_cc.rehearsal import LAMBDA
from cogserve_specs.agents.sarsa_cc import SarsaCcSpec
from tests.learners import (
    ONLY,
    damaged_states,
    make,
    random_steps,
    restored_from,
    row_of,
    saved,
    situation,
    toy_task,
    transitions,
)

FLAT = {
    "kind": "sarsa_cc",
    "optimism": 0,
    "network": {"weight_range": 0},
    "discount": 0.9,
    "learning_rate": 1,
}
REWARDS = {"reward_low": -4, "reward_high": 4}


def risky(high, chance, low=0):
    return {"outcomes": [high, low], "probabilities": [chance, 1 - chance]}


def test_remembered_steps_are_worth_their_lambda_returns():
    learner = make(FLAT, toy_task(1, **REWARDS))
    steps = [
        (0, 1, 0, 1),
        (1, 2, 0, 2),
        (2, 3, TERMINATED, 3),
        (-1, 4, TRUNCATED, -2),
        (-2, 4, 0, 3),
        (-3, 1, 0, 0),
    ]
    for state, reward, ending, after in steps:  # the fifth is abandoned, and the last has no sequel yet
        learner.learn(ONLY, transitions([state], 0, reward, ending, [after]))
    patterns, values = learner.rehearsal.lesson(learner.minds, 0)
    carry = 0.9 * LAMBDA
    expected = [0, 0, 0, 1 + carry * (2 + carry * 3), 2 + carry * 3, 3]
    assert values[patterns[:, 0].argsort()] == pytest.approx(expected)


def test_an_option_is_worth_the_mean_of_its_latest_rewards_and_two_hoped_for():
    learner = make(FLAT | {"rehearsal": 4}, toy_task(0, sequential=False, **REWARDS))
    for option, reward in (0, -4), (0, 1), (1, 3), (0, 2), (0, -1):
        learner.learn(ONLY, transitions([], option, reward))
    expected = [(1 + 2 - 1 + 8) / 5, (3 + 8) / 3]
    assert learner.minds.cache.values[0, :2] == pytest.approx(expected)
    assert sorted(learner.rehearsal.lesson(learner.minds, 0)[1]) == pytest.approx(expected)


@pytest.mark.parametrize(
    "options",
    [
        {"safe": {"outcomes": [3]}, "best": risky(10, 0.5), "other": risky(4, 0.5)},
        {"best": {"outcomes": [3]}, "risky": risky(10, 0.125), "other": risky(32, 0.03125)},
        {"safe": {"outcomes": [-300]}, "other": risky(0, 0.5, -1000), "best": risky(100, 0.75, -700)},
    ],
)
def test_it_ends_on_the_best_arm_risky_or_safe_and_without_learning_does_not(options):
    spec = {"participants": 60, "task": {"kind": "bandit", "options": options}, "agent": {"kind": "sarsa_cc"}}
    trials = cogserve.run(spec | {"episodes": 2, "sweep": {"agent.learning_rate": [0.5, 0]}}).trials
    last = trials[(trials.episode == 2) & (trials.step > 75)]
    learning, control = (last.choice == "best").groupby(last.condition).mean()
    assert learning > 0.55 and control < 0.45


def test_a_spec_stored_before_there_was_rehearsal_goes_on_without_it():
    stored = SarsaCcSpec().model_dump(exclude={"rehearsal", "priming_recruits", *SarsaCcSpec.client_side})
    assert SarsaCcSpec(**stored).rehearsal == 0 < SarsaCcSpec(discount=0.5).rehearsal


def test_a_damaged_snapshot_is_refused_or_harmless():
    spec, task, steps = {"kind": "sarsa_cc", "batch_steps": 3, "rehearsal": 4}, toy_task(), random_steps(8)
    source = make(spec, task)
    for row in range(5):
        source.learn(ONLY, row_of(steps, row))
    source.watch(ONLY, steps)
    own = {name: each for name, each in saved(source).items() if name.startswith(("rehearsal", "lessons"))}
    states = (saved(source) | damaged for damaged in damaged_states(own))
    learners, refused = restored_from(states, lambda: make(spec, task))
    for learner in learners:
        assert learner.train()[0]
        learner.learn(ONLY, row_of(steps, 5))
        assert learner.choose(ONLY, situation([0, 0, 0]))[0] in range(3)
    assert refused > 30
