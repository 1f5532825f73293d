import numpy as np
import pytest
import torch

from cogserve_services.dqn.network import Networks

WIDTHS = [1, 2, 3, 4, 5, 7, 16, 17, 24, 50, 64, 100, 130]


def trained(layers, rows, keys):
    """Each member's outputs and weights after two updates."""
    networks = Networks(layers, np.array(keys, np.uint64), torch.device("cpu"))
    inputs = np.stack([np.random.default_rng(key).normal(size=(rows, layers[0])) for key in keys])
    for _ in range(2):
        weights = networks.weights.detach().requires_grad_()
        outputs = networks.forward(weights, networks.tensor(inputs).clone())
        loss = (outputs.square() - outputs.log_softmax(dim=2)).sum(dim=2).mean(dim=1)
        networks.descend(
            np.arange(len(keys)), torch.autograd.grad(loss.sum(), weights)[0], np.full(len(keys), 0.01)
        )
    return [
        [part[member].detach().numpy().tobytes() for part in (outputs, weights)]
        for member in range(len(keys))
    ]


def shapes(seed, count):
    chance = np.random.default_rng(seed)
    for _ in range(count):
        yield chance.choice(WIDTHS, chance.integers(3, 6)).tolist(), int(chance.choice([1, 5, 7, 32, 33, 64]))


@pytest.mark.parametrize("seed", range(3))
def test_a_member_learns_the_same_bits_alone_and_at_any_place_in_a_cohort(seed):
    torch.set_num_threads(1)
    for layers, rows in [([4, 5, 2], 64), ([4, 50, 50, 2], 1), *shapes(seed, 40)]:
        alone = [trained(layers, rows, [key])[0] for key in range(5)]
        assert trained(layers, rows, range(5)) == alone, (layers, rows)


def test_padding_changes_nothing_but_rounding():
    keys, inputs = np.arange(3, dtype=np.uint64), torch.linspace(-2, 2, 3 * 33 * 5).view(3, 33, 5)
    padded, plain = (
        Networks([5, 50, 1, 30], keys, torch.device("cpu"), batched) for batched in (True, False)
    )
    torch.testing.assert_close(padded.forward(padded.weights, inputs), plain.forward(plain.weights, inputs))
