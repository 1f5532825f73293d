import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogserve_services.boolean_net.attractors import attractors
from cogserve_services.boolean_net.energy import Examples, Rules, energy
from cogserve_services.boolean_net.network import pack_bits, settle, trajectory, weights
from tests.services.boolean_net import reference
from tests.services.boolean_net.packing import from_weights

quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)


@st.composite
def networks(draw, largest=64):
    """Half have thresholds in eighths, so that fields often equal them."""
    chance = np.random.default_rng(draw(st.integers(0, 2**32)))
    size = draw(st.integers(2, largest) | st.just(largest))
    matrix, thresholds = reference.random_network(
        chance, size, draw(st.sampled_from([0, 0.2, 1])), draw(st.sampled_from([0.1, 0.5, 1]))
    )
    if draw(st.booleans()):
        thresholds = np.round(8 * thresholds) / 8
    return chance, matrix, thresholds, draw(st.integers(1, min(size - 1, 6)))


def packed(states):
    return pack_bits(np.asarray(states) > 0)


@quick
@given(networks(), st.integers(2, 100))
def test_the_dynamics_equal_the_reference(drawn, max_steps):
    chance, matrix, thresholds, inputs = drawn
    network, states = from_weights(matrix, thresholds), [chance.choice([-1, 1], len(matrix))]
    for _ in range(10):
        states.append(reference.update(matrix, thresholds, inputs, states[-1]))
    assert trajectory(network, inputs, packed(states[0]), 10).tolist() == packed(states).tolist()
    assert (weights(network) == matrix).all()

    transient, period = settle(network, inputs, packed(states[0]), np.empty(max_steps, np.uint64))
    if found := reference.settle(matrix, thresholds, inputs, states[0], max_steps):
        assert (transient, period) == (found[0], len(found[1]))
    else:
        assert period == 0


@quick
@given(networks(), st.integers(1, 3), st.integers(1, 3), st.sampled_from([3, 64]))
def test_the_energy_equals_the_reference(drawn, outputs, free_transient, max_steps):
    chance, matrix, thresholds, inputs = drawn
    outputs = min(outputs, len(matrix) - inputs)
    patterns, targets = chance.choice([-1, 1], (5, inputs)), chance.integers(-1, 2, (5, outputs))
    shift = np.uint64(len(matrix) - outputs)
    examples = Examples(packed(patterns), packed(targets) << shift, pack_bits(targets != 0) << shift, 1.0)
    costs = (free_transient, 0.1, 0.03)
    ours = energy(
        from_weights(matrix, thresholds),
        examples,
        Rules(inputs, outputs, *costs),
        np.empty(max_steps, np.uint64),
    )
    assert ours == pytest.approx(
        reference.energy(matrix, thresholds, patterns, targets, *costs, max_steps), 1e-12
    )


@settings(quick, max_examples=40)
@given(networks(largest=8))
def test_attractors_and_basins_equal_brute_force(drawn):
    chance, matrix, thresholds, inputs = drawn
    pattern = chance.choice([-1, 1], inputs)
    reached = [
        frozenset(packed(reference.settle(matrix, thresholds, inputs, np.r_[pattern, free], 256)[1]).tolist())
        for free in itertools.product([-1, 1], repeat=len(matrix) - inputs)
    ]
    found = attractors(from_weights(matrix, thresholds), inputs, packed(pattern))
    assert {frozenset(orbit): basin for orbit, basin in found} == Counter(reached)
    assert set(found[0][0]) == reached[0]


def test_a_ring_of_two_has_the_transient_and_period_worked_by_hand():
    # The second neuron negates the third, which copies the second; the last copies the third.
    matrix = np.array([[0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 1, 0]])
    network = from_weights(matrix, np.zeros(4))
    assert trajectory(network, 1, np.uint64(0), 5).tolist() == [
        0b0000,
        0b0010,
        0b0110,
        0b1100,
        0b1000,
        0b0010,
    ]
    assert settle(network, 1, np.uint64(0), np.empty(5, np.uint64)) == (1, 4)
    assert settle(network, 1, np.uint64(0), np.empty(4, np.uint64))[1] == 0
