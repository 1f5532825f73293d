import copy
import itertools

import numpy as np
import pytest

from cogserve_services.sarsa_cc import cascade
from cogserve_services.sarsa_cc.network import new_networks, predict, sigmoid, with_room
from cogserve_specs.agents.sarsa_cc import CascadeSpec

FAHLMAN = {"score_threshold": 0.4, "output_epsilon": 0.35, "output_decay": 1e-4, "output_patience": 8}
FAHLMAN |= {"output_change_threshold": 0.01, "output_iterations": 100}
SPIRALS = FAHLMAN | {"output_epsilon": 1, "output_patience": 12, "candidate_epsilon": 100}


def parity(bits):
    patterns = np.array(list(itertools.product([-1, 1], repeat=bits)), np.float32)
    return patterns, patterns.prod(axis=1) / 2


def two_spirals():
    angle, radius = np.arange(97) * np.pi / 16, 6.5 * (104 - np.arange(97)) / 104
    arm = np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])
    return np.vstack([arm, -arm]).astype(np.float32), np.repeat(np.float32([0.5, -0.5]), 97)


def trained(problem, settings, recruits, seed):
    streams = np.array([seed], np.uint64)
    networks = with_room(new_networks(problem[0].shape[1], 1.0, streams), recruits + 1)
    cascade.train(networks, 0, *problem, cascade.recipe_of(CascadeSpec(**settings)), recruits, streams)
    return networks


@pytest.mark.parametrize("siblings", [False, True])
@pytest.mark.parametrize(
    ("problem", "settings", "usual"),
    [(parity(2), FAHLMAN, 2), (parity(4), SPIRALS, 5), (parity(6), SPIRALS, 8), (two_spirals(), SPIRALS, 20)],
    ids=["xor", "parity 4", "parity 6", "two spirals"],
)
def test_it_solves_the_classic_problems_with_few_units(problem, settings, usual, siblings):
    runs = [trained(problem, settings | {"sibling_descendant": siblings}, 40, seed) for seed in range(10)]
    for networks in runs:
        assert np.abs(predict(networks, 0, problem[0]) - problem[1]).max() <= 0.4001
    assert 1 <= np.mean([networks.recruits[0] for networks in runs]) <= usual


def test_a_problem_that_needs_no_hidden_unit_recruits_none():
    patterns = parity(3)[0]
    assert trained((patterns, patterns[:, 0] / 2), FAHLMAN, 5, 1).recruits[0] == 0


def test_recruits_are_frozen_and_limited():
    networks = trained(two_spirals(), SPIRALS, 3, 1)
    before = copy.deepcopy(networks)
    recipe = cascade.recipe_of(CascadeSpec(**SPIRALS))
    cascade.train(networks, 0, *two_spirals(), recipe, 1, np.ones(1, np.uint64))
    assert (before.recruits[0], networks.recruits[0]) == (3, 4)
    assert (networks.hidden[0, :3] == before.hidden[0, :3]).all()
    assert (networks.output != before.output).any()


def test_siblings_share_a_layer_and_do_not_see_each_other():
    assert trained(two_spirals(), SPIRALS, 6, 1).layer[0, :6].tolist() == [1, 2, 3, 4, 5, 6]
    networks = trained(two_spirals(), SPIRALS | {"sibling_descendant": True}, 12, 1)
    layer = networks.layer[0, :12]
    assert layer.max() < 12
    assert ((networks.hidden[0, :12, 3:15] != 0) == (layer[:, None] > layer)).all()


@pytest.mark.parametrize("count", [1, 9, 700])
def test_outputs_equal_a_plain_forward_pass(count):
    chance = np.random.default_rng(count)
    networks = with_room(new_networks(5, 1.0, np.ones(1, np.uint64)), 7)
    patterns = chance.normal(size=(count, 5))
    networks.hidden[:], networks.output[:] = chance.normal(size=(7, 13)), chance.normal(size=13)
    networks.recruits[0], units = 7, np.column_stack([np.ones(count), patterns])
    for weights in (*networks.hidden[0], networks.output[0]):
        units = np.column_stack([units, 1 / (1 + np.exp(-units @ weights[: units.shape[1]])) - 0.5])
    assert predict(networks, 0, patterns.astype(np.float32)) == pytest.approx(units[:, -1], abs=1e-5)


def test_the_sigmoid_is_accurate_and_saturated_outputs_keep_their_order():
    nets = np.linspace(-40, 40, 801, dtype=np.float32)
    assert [sigmoid(net) for net in nets] == pytest.approx(np.tanh(nets / 2) / 2, abs=1e-6)
    networks = new_networks(1, 0.0, np.ones(1, np.uint64))
    networks.output[0, 1] = 1
    assert (np.diff(predict(networks, 0, nets[:, None].copy())) > 0).all()


def test_quickprop_jumps_to_the_bottom_of_a_parabola_but_never_more_than_doubles_its_step():
    def path(epsilon):
        weights, memory = np.zeros(1, np.float32), np.zeros((2, 1))
        for _ in range(2):
            cascade.quickprop(weights, weights - 8, memory, epsilon, 0.0)
            yield weights[0]

    assert list(path(1.5)) == [12, 8]
    assert list(path(0.125)) == [1, 1 + 2 * 1 + 0.125 * 7]
