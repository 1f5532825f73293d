"""The networks on torch, as on a GPU, and what they leave of their process's settings."""

import contextlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from cogserve_services.dqn import agent as dqn
from cogserve_services.dqn.devices import TorchDevice, device_named
from tests.learners import make, saved
from tests.services.dqn.test_dqn_agent import SHAPES, live_through, primed

KEYS = [1, 2, 3]


class Elsewhere(TorchDevice):
    """Torch's `meta` device has no numbers, but like a GPU's it refuses to mix with arrays on the CPU."""

    def fetch(self, values):
        assert values.device.type == "meta"
        return np.zeros(values.shape, np.float32)

    working = contextlib.nullcontext


def trained(shape):
    agent = primed(shape, KEYS)
    live_through(agent, np.arange(len(KEYS)), KEYS, 6)
    twin = make(agent.spec, agent.task, KEYS)
    twin.restore(saved(agent))
    return twin.state()["weights"]


@pytest.mark.parametrize("shape", SHAPES)
def test_torch_learns_what_numpy_does(shape, monkeypatch):
    expected = trained(shape)
    monkeypatch.setattr(dqn, "device_named", lambda _: TorchDevice("cpu"))
    np.testing.assert_allclose(trained(shape), expected, atol=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_array_is_moved_to_the_device_and_back(shape, monkeypatch):
    monkeypatch.setattr(dqn, "device_named", lambda _: Elsewhere("meta"))
    assert not trained(shape).any()


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, lambda: torch.autocast("cpu")])
def test_the_callers_torch_modes_change_nothing(mode, monkeypatch):
    monkeypatch.setattr(dqn, "device_named", lambda _: TorchDevice("cpu"))

    def weights(mode):
        with mode():
            agent = primed("actions", KEYS)
        live_through(agent, np.arange(len(KEYS)), KEYS, 3)
        return agent.state()["weights"]

    np.testing.assert_array_equal(weights(mode), weights(contextlib.nullcontext))


def test_blas_has_one_thread_until_the_last_worker_leaves():
    def numpys_threads():
        return next(each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"])

    first, second = (device_named("cpu").working() for _ in range(2))
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as other:
        other.submit(first.__enter__).result()
        with second:
            other.submit(first.__exit__, None, None, None).result()
            assert numpys_threads() == 1
        assert numpys_threads() == 2


def test_on_the_cpu_torch_is_not_imported():
    spec = {"task": {"kind": "bandit", "trials": 3}, "agent": {"kind": "vote"}}
    code = f"import sys, cogserve; cogserve.run({spec}); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
