import numpy as np
import pytest

from cogserve_services.dqn.devices import device_named
from cogserve_services.dqn.network import Networks

WIDTHS = [1, 2, 3, 4, 5, 7, 16, 17, 24, 50, 64, 100, 130]


def trained(layers, rows, keys):
    """Each member's outputs and weights after two updates."""
    networks = Networks(layers, np.array(keys, np.uint64), device_named("cpu"))
    inputs = np.stack([np.random.default_rng(key).normal(size=(rows, layers[0])) for key in keys])
    with networks.device.working():
        for _ in range(2):
            done = networks.forward(networks.weights, inputs)
            gradient = networks.backward(done, np.sin(done.outputs))
            networks.descend(np.arange(len(keys)), gradient, np.full(len(keys), 0.01))
    return [[part.tobytes() for part in own] for own in zip(done.outputs, networks.weights, strict=True)]


def shapes(seed, count):
    chance = np.random.default_rng(seed)
    for _ in range(count):
        yield chance.choice(WIDTHS, chance.integers(3, 6)).tolist(), int(chance.choice([1, 5, 7, 32, 33, 64]))


@pytest.mark.parametrize("seed", range(3))
def test_a_member_learns_the_same_bits_alone_and_at_any_place_in_a_cohort(seed):
    for layers, rows in [([4, 5, 2], 64), ([4, 50, 50, 2], 1), *shapes(seed, 40)]:
        alone = [trained(layers, rows, [key])[0] for key in range(5)]
        assert trained(layers, rows, range(5)) == alone, (layers, rows)
