"""The batched network against one plain torch.nn network, trained by torch's own Adam on the same batches."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

from tests.learners import ONLY, make, random_steps, row_of, situation, toy_task, transitions

PLAIN = {"kind": "dqn", "hidden": [8, 5], "batch_size": 16, "scaling": "none", "discount": 0.9}


def plain_copy(agent):
    layers = []
    for (matrix,) in agent.networks.layers(torch.tensor(agent.networks.weights[:1])):
        layers += [nn.Linear(*matrix[:-1].shape), nn.ReLU()]
        layers[-2].weight.data, layers[-2].bias.data = matrix[:-1].T.clone(), matrix[-1].clone()
    return nn.Sequential(*layers[:-1])


def next_batch(agent):
    streams = agent.training_streams.copy()
    batch, _ = agent._draw(ONLY)
    agent.training_streams[:] = streams
    steps = batch.steps
    columns = steps.before, steps.reward, steps.after, batch.carry
    return torch.tensor(steps.position[0]), *(torch.tensor(each[0], dtype=torch.float32) for each in columns)


@pytest.mark.parametrize(
    ("loss", "double"),
    [("td", False), ("td", True), ("margin", True), ("conservative", True), ("cloning", True)],
)
def test_updates_equal_those_of_a_plain_network(loss, double):
    settings = {
        "loss": loss,
        "double": double,
        "target_every": 15,
        "imitation_weight": 0.7,
        "learning_rate": 0.02,
    }
    agent = make(PLAIN | settings | {"priming_updates": 1}, toy_task())
    network = plain_copy(agent)
    target, optimiser, rows = copy.deepcopy(network), torch.optim.Adam(network.parameters(), 0.02), range(16)
    for update in range(1, 41):
        agent.watch(ONLY, random_steps(10, update))
        action, before, reward, after, carry = next_batch(agent)
        with torch.no_grad():
            wanted = reward + carry * target(after)[rows, (network if double else target)(after).argmax(1)]
        q = network(before)
        error = nn.functional.mse_loss(q[rows, action], wanted) / 2
        margin = ((q + 0.8 * (1 - nn.functional.one_hot(action, 3))).max(1).values - q[rows, action]).mean()
        entropy = nn.functional.cross_entropy(q, action)
        total = {
            "td": error,
            "margin": error + 0.7 * margin,
            "conservative": error + 0.7 * entropy,
            "cloning": entropy,
        }
        optimiser.zero_grad()
        total[loss].backward()
        optimiser.step()
        if update % 15 == 0:
            target = copy.deepcopy(network)
        assert agent.train()[0]
    with torch.no_grad():
        torch.testing.assert_close(plain_copy(agent)(before), network(before), atol=2e-4, rtol=0)


@pytest.mark.parametrize("replay", [1000, 13])
def test_a_drawn_step_adds_up_rewards_until_its_lookahead_its_episode_or_the_record_ends(replay):
    agent = make(PLAIN | {"lookahead": 4, "replay": replay, "batch_size": 500}, toy_task())
    steps, expected = random_steps(40), {}
    for row in range(40):
        agent.learn(ONLY, row_of(steps, row))
    for first in range(max(0, 40 - replay), 40):
        last = next(row for row in range(first, 40) if steps.ending[row] or row in (first + 3, 39))
        total = sum(0.9 ** (row - first) * steps.reward[row] for row in range(first, last + 1))
        carry = 0 if steps.ending[last] == 1 else 0.9 ** (last - first + 1)
        expected[steps.before.observation[first, 0]] = (total, carry, steps.after.observation[last, 0])
    batch, _ = agent._draw(ONLY)
    assert set(batch.steps.before[0, :, 0]) == expected.keys()
    drawn = np.column_stack([batch.steps.reward[0], batch.carry[0], batch.steps.after[0, :, 0]])
    np.testing.assert_allclose(drawn, [expected[start] for start in batch.steps.before[0, :, 0]])


@pytest.mark.parametrize("attributes", [0, 1])
def test_offline_training_finds_the_values_of_a_small_problem_whose_options_vary(attributes):
    """From state -1, `a` pays 0 and leads to state 1, where the best option, `c`, is closed."""
    task = toy_task(1, "" if attributes else "abc", attributes, reward_low=0, reward_high=2)
    settings = {
        "loss": "td",
        "scaling": "range",
        "target_every": 50,
        "priming_updates": 600,
        "batch_size": 32,
    }
    agent = make(PLAIN | settings | {"hidden": [32], "learning_rate": 0.01}, task)
    described = np.array([[-1.0], [0], [1]])[:, :attributes]
    sets = [agent.options.add(["a", "b", "c"], described), agent.options.add(["b", "a"], described[[1, 0]])]
    before = situation([[-1]] * 3 + [[1]] * 2, np.repeat(sets, [3, 2]))
    agent.watch(
        ONLY,
        transitions(before, range(5), [0, 0.5, 2, -1, -2], [0, 1, 1, 1, 1], situation([[1]] * 5, sets[1])),
    )
    while not agent.train()[0]:
        pass
    values = [
        agent.option_values(ONLY, situation([state], number))[0]
        for state, number in zip((-1, 1), sets, strict=True)
    ]
    np.testing.assert_allclose(2 * np.append(values[0], values[1][:2]), [-0.9, 0.5, 2, -1, -2], atol=0.05)


def test_the_paper_preset_is_a_16_32_2_network_with_dropout_trained_for_five_epochs():
    agent = make({"kind": "dqn", "preset": "paper"}, toy_task(4, "ab"))
    assert agent.networks.shapes == [(4, 16), (16, 32), (32, 2)]
    factors = np.concatenate(agent._dropout(ONLY), axis=1)
    assert np.unique(factors).tolist() == pytest.approx([0, 1 / 0.9])
    assert (factors == 0).mean() == pytest.approx(0.1, abs=0.03)
    steps = random_steps(320, features=4, actions=2)
    agent.watch(ONLY, steps)
    assert agent.train()[0]
    agent.learn(ONLY, row_of(steps, 0))
    assert agent.measure(ONLY) == 50


@pytest.mark.parametrize("attributes", [0, 1])
@pytest.mark.parametrize("loss", ["td", "margin", "conservative", "cloning"])
def test_the_gradient_is_the_slope_of_the_loss_with_dropout_and_closed_options(loss, attributes):
    task = toy_task(3, "" if attributes else "abc", attributes, sequential=False)
    agent = make(PLAIN | {"loss": loss, "dropout": 0.3}, task)
    described = np.array([[-1.0], [0], [1]])[:, :attributes]
    sets = [agent.options.add(list("abc"), described), agent.options.add(list("ca"), described[[2, 0]])]
    steps = random_steps(10)
    seen = situation(steps.before.observation, np.repeat(sets, 5))
    agent.watch(ONLY, transitions(seen, [0, 1, 2, 0, 1, 3, 4, 3, 4, 3], steps.reward))
    start, streams = agent.networks.weights.copy(), agent.training_streams.copy()

    def at(weights):
        agent.networks.weights[:], agent.training_streams[:] = weights, streams
        estimate, found = agent._loss(ONLY)
        return found.size.astype(float).sum(), estimate.gradient(found.slopes)

    gradient, nudges = at(start)[1][0], 1e-3 * np.eye(start.shape[1])
    slopes = np.array([(at(start + nudge)[0] - at(start - nudge)[0]) / 2e-3 for nudge in nudges])
    assert np.abs(gradient).max() > 0.5
    assert np.isclose(gradient, slopes, atol=5e-3).mean() > 0.95  # a nudge may cross a unit's kink


def test_exploration_falls_to_epsilon_and_starts_there_when_primed():
    agent = make(
        PLAIN | {"epsilon": 0.3, "exploration_steps": 5, "learning_rate": 0}, toy_task(), keys=[1, 1, 1]
    )
    steps = random_steps(5)
    for row in range(5):
        agent.learn(np.array([1]), row_of(steps, row))
    agent.watch(np.array([2]), steps)
    seen = situation([[1, 1, 1]] * 3)
    greedy = agent.evaluate(np.arange(3), seen, np.zeros(3, np.uint64))
    strays = np.mean([agent.choose(np.arange(3), seen) != greedy for _ in range(1500)], axis=0)
    np.testing.assert_allclose(strays, [2 / 3, 0.2, 0.2], atol=0.04)
