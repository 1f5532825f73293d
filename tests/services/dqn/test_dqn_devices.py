"""The networks on torch, as on a GPU, and what they leave of their process's settings."""

import contextlib
import subprocess
import sys

import numpy as np
import pytest
import torch

from cogserve_services.dqn import agent as dqn
from cogserve_services.dqn.devices import TorchDevice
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


THREADS = """
import os
from concurrent.futures import ThreadPoolExecutor
os.environ["OMP_NUM_THREADS"] = "2"
from threadpoolctl import threadpool_info
from cogserve_services.dqn.devices import device_named

def threads():
    return max(each["num_threads"] for each in threadpool_info())

def work():
    with device_named("cpu").working():
        return threads()

usual = threads()
"""


@pytest.mark.parametrize(
    "check",
    [
        "assert (work(), threads()) == (1, usual)",
        "pools = [ThreadPoolExecutor(), ThreadPoolExecutor()]\n"
        "assert [pool.submit(work).result() for pool in pools] == [1, 1]",
    ],
    ids=["a notebook gets its threads back", "each thread of a server"],
)
def test_blas_works_on_one_thread(check):
    subprocess.run([sys.executable, "-c", THREADS + check], check=True)


def test_on_the_cpu_torch_is_not_imported():
    spec = {"task": {"kind": "bandit", "trials": 3}, "agent": {"kind": "vote"}}
    code = f"import sys, cogserve; cogserve.run({spec}); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
