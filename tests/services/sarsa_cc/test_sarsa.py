import numpy as np
import pytest

from cogserve_api.arrays import TERMINATED, TRUNCATED
from cogserve_api.errors import InvalidArgument
from cogserve_api.v1.model_pb2 import PairPage, StatePage
from cogserve_services.sarsa_cc.network import predict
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
    "temperature": 1,
    "rehearsal": 0,
    "batch_steps": 1000,
}
"""Its network starts by valuing everything at 0, and trains on the cache alone."""


def chain(actions="abc", **fields):
    return toy_task(1, actions, **{"reward_low": -4, "reward_high": 4, **fields})


def cached(learner):
    return learner.minds.cache.values[0, : learner.minds.cache.used[0]].tolist()


def believed(learner, patterns):
    networks, _, parameters = learner.minds
    return parameters.middle[0] + parameters.span[0] * predict(networks, 0, patterns)


def test_the_cache_holds_what_tabular_sarsa_would():
    learner, chance, q = make(FLAT | {"learning_rate": 0.3}, chain()), np.random.default_rng(0), {}
    for _ in range(40):
        states = chance.integers(3, size=5)
        actions = chance.integers(3, size=5)
        rewards = chance.uniform(-1, 1, 4)
        for t, reward in enumerate(
            rewards
        ):  # the actions are not the learner's, as when a caller overrules it
            step = transitions([states[t]], actions[t], reward, TERMINATED * (t == 3), [states[t + 1]])
            learner.learn(ONLY, step)
            future = q.get((states[t + 1], actions[t + 1]), 0) if t < 3 else 0
            pair = states[t], actions[t]
            q[pair] = q.get(pair, 0) + 0.3 * (reward + 0.9 * future - q.get(pair, 0))
    assert cached(learner) == pytest.approx(list(q.values()))


def test_a_cut_episode_looks_on_and_an_abandoned_one_teaches_nothing():
    learner = make(FLAT, chain())
    learner.learn(ONLY, transitions([0], 0, 3, after=[2]))
    learner.learn(ONLY, transitions([1], 1, 2, TERMINATED))
    learner.learn(ONLY, transitions([0], 0, 1, TRUNCATED, after=[1]))
    assert cached(learner) == pytest.approx([0.5 * 2, 0.5 * (1 + 0.9 * 1)])


def valued(values, **settings):
    learner = make(FLAT | {"learning_rate": 1} | settings, chain("abcd", sequential=False))
    for option, value in enumerate(values):
        learner.learn(ONLY, transitions([0], option, value))
    return learner


@pytest.mark.parametrize(("memory", "temperature"), [(1, 1), (3, 1), (3, 0.5), (9, 2)])
def test_choices_follow_a_softmax_over_the_best(memory, temperature):
    values = np.array([1, -1, 2, 0.5])
    learner = valued(values, working_memory=memory, temperature=temperature)
    choices = learner.choose(np.zeros(20_000, np.int64), situation(np.zeros((20_000, 1))))
    weights = np.exp(values / temperature) * (np.argsort(np.argsort(-values)) < memory)
    assert np.bincount(choices, minlength=4) / 20_000 == pytest.approx(weights / weights.sum(), abs=0.012)


def test_tests_ignore_the_cache_until_a_batch_has_moved_it_into_the_network():
    learner, streams = valued([1, -1, 2], batch_steps=4, working_memory=1), np.ones(1, np.uint64)
    patterns = learner.minds.cache.patterns[0, :3].copy()
    assert (learner.choose(ONLY, situation([0])), learner.evaluate(ONLY, situation([0]), streams)) == (2, 0)
    learner.learn(ONLY, transitions([0], 3, 0.5))
    assert (cached(learner), learner.evaluate(ONLY, situation([0]), streams)) == ([], 2)
    assert believed(learner, patterns) == pytest.approx([1, -1, 2], abs=0.025 * 8)


def test_a_batch_is_an_epoch_and_recruits_at_most_one_up_to_the_limit():
    settings = {
        "kind": "sarsa_cc",
        "max_recruits": 2,
        "network": {"score_threshold": 0, "output_iterations": 5},
    }
    learner, recruits = make(settings, chain(cases=3)), []
    for episode in range(10):
        learner.learn(ONLY, transitions([episode], 0, (-1) ** episode, TERMINATED))
        recruits.append((learner.measure(ONLY)[0, 0], len(cached(learner))))
    assert recruits == [(0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (2, 0), (2, 1), (2, 2), (2, 0), (2, 1)]


def test_the_output_range_grows_to_hold_returns():
    learner = make(
        {"kind": "sarsa_cc", "discount": 0.8, "batch_steps": 20}, chain("a", reward_low=-1, reward_high=0)
    )
    for _ in range(400):
        learner.learn(ONLY, transitions([0], 0, -1))
    assert believed(learner, learner.waiting.pattern)[0] == pytest.approx(-1 / (1 - 0.8), abs=0.2)


def model_page(**changes):
    """From state 0, a ends with 1, and b is an even chance of that or of state 1, which can end with 4."""
    fields = {
        "observation": np.arange(4.0),
        "reward": np.array([0, -0.5, 1, 4]),
        "options": np.int32([2, 2, 0, 0]),
        "successor": np.int32([[2, 0], [2, 1], [3, 0], [2, 0]]),
        "probability": np.array([[1, 0], [0.5, 0.5], [1, 0], [1, 0]]),
    }
    packed = {
        name: values.tobytes() if isinstance(values, np.ndarray) else values
        for name, values in (fields | changes).items()
    }
    return StatePage(**{"total": 4, "branches": 2} | packed)


def test_td_leaf_moves_the_reached_leaf_to_the_next_search_and_choices_follow():
    learner = make(FLAT | {"working_memory": 1}, chain("ab"))
    learner.learn_model(model_page())
    assert learner.choose(ONLY, situation([0])) == 0  # 1 against 0.5 x 1 + 0.5 x (-0.5 + 0.9 x 0)
    learner.learn(ONLY, transitions([0], 1, -0.5, after=[1]))
    assert cached(learner) == [0.5 * 4]
    assert learner.choose(ONLY, situation([0])) == 1  # 1 against 0.5 x 1 + 0.5 x (-0.5 + 0.9 x 2)
    learner.learn(ONLY, transitions([0], 1, -1, TERMINATED, after=[1]))
    assert cached(learner) == [0.5 * 4]

    discounting = make(FLAT | {"working_memory": 1, "discount": 0.7}, chain("ab"))
    discounting.learn_model(model_page())
    discounting.learn(ONLY, transitions([0], 1, -0.5, after=[1]))
    assert discounting.choose(ONLY, situation([0])) == 0


def test_where_the_model_is_silent_sarsa_takes_over():
    learner = make(FLAT | {"working_memory": 1}, chain("ab"))
    learner.learn_model(model_page())
    learner.learn(ONLY, transitions([-1], 1, 2, TERMINATED))
    assert learner.choose(np.zeros(2, np.int64), situation([[-1], [0]])).tolist() == [1, 0]


@pytest.mark.parametrize(
    "changes",
    [
        {"first": 2},
        {"total": 3},
        {"total": 10**9},
        {"branches": 0},
        {"options": np.int32([5, -1, 0, 0])},
        {"options": np.int32([2**31 - 1] * 4)},
        {"successor": np.int32([[2, 0], [2, 4], [3, 0], [2, 0]])},
        {"probability": np.ones((4, 2))},
        {"reward": np.full(4, np.nan)},
    ],
)
def test_a_bad_model_is_refused_and_changes_nothing(changes):
    learner = make(FLAT, chain("ab"))
    with pytest.raises(InvalidArgument, match="states"):
        learner.learn_model(model_page(**changes))
    assert not len(learner.model.reward)


def pairs(rows):
    attributes = np.linspace(-3, 3, rows)
    return PairPage(attributes=attributes.tobytes(), complexity=(3 + attributes).tobytes())


def test_pretraining_takes_the_penalty_from_the_first_values_however_many_batches_follow():
    settings = {
        "kind": "sarsa_cc",
        "optimism": 0,
        "pretraining": {"batch": 50, "penalty": 0.25, "output_patience": 50},
    }
    learner = make(settings, toy_task(0, "", attributes=1, reward_low=-8, reward_high=8))
    patterns = np.linspace(-1, 1, 50, dtype=np.float32)[:, None].copy()
    first = believed(learner, patterns)
    for _ in range(3):
        learner.learn_model(pairs(50))
        with pytest.raises(InvalidArgument, match="a batch holds 50"):
            learner.learn_model(pairs(1))
        assert learner.train()[0]
    assert believed(learner, patterns) == pytest.approx(first - 0.25 * np.linspace(0, 6, 50), abs=0.025 * 16)


@pytest.mark.parametrize("lesson", [model_page(), pairs(9)], ids=["look-ahead", "pretraining"])
def test_a_damaged_snapshot_is_refused_or_harmless(lesson):
    def new():
        settings = {
            "kind": "sarsa_cc",
            "batch_steps": 4,
            "network": {"score_threshold": 0, "output_iterations": 5},
        }
        if isinstance(lesson, StatePage):
            return make(settings, chain("ab"))
        return make(settings | {"pretraining": {}}, toy_task(0, "", attributes=1))

    def carry_on(learner):
        if isinstance(lesson, PairPage):
            return learner.train()[1].get("error")
        steps = random_steps(6, features=1, actions=2)
        for row in range(6):
            learner.learn(ONLY, row_of(steps, row))
        return learner.choose(np.zeros(9, np.int64), situation(np.zeros((9, 1)))).tolist()

    original = new()
    original.learn_model(lesson)
    carry_on(original)
    original.learn_model(lesson)
    state, twin = saved(original), new()
    twin.restore(saved(original))
    assert carry_on(twin) == carry_on(original)
    learners, refused = restored_from(damaged_states(state), new)
    for learner in learners:
        carry_on(learner)
    assert refused > 3 * len(state)
