"""Where networks live. Their code uses only what numpy's arrays and torch's have in common."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from threadpoolctl import ThreadpoolController

from cogserve_api.arrays import AnyArray
from cogserve_api.errors import require
from cogserve_specs.agents.dqn import NO_CUDA

Array: TypeAlias = Any
"""Of single-precision numbers, on a device."""


class Device:
    def __init__(self, library: Any, name: str) -> None:
        self.library, self.name = library, name

    def put(self, values: AnyArray) -> Array:
        return self.library.asarray(values.astype(np.float32, copy=False), device=self.name)

    def fetch(self, values: Array) -> AnyArray:
        """On the CPU it is the array itself."""
        return np.asarray(self.library.asarray(values, device="cpu"))

    def empty(self, *shape: int) -> Array:
        return self.library.empty(shape, dtype=self.library.float32, device=self.name)

    def zeros(self, *shape: int) -> Array:
        return self.library.zeros(shape, dtype=self.library.float32, device=self.name)

    @contextmanager
    def working(self) -> Iterator[None]:
        """The products are small, and to share them between threads could change their rounding."""
        limit = _blas().limit(limits=1)
        try:
            with np.errstate(all="ignore"):
                yield
        finally:
            # The setting is the whole process's, so a server's threads leave it for each other.
            if threading.current_thread() is threading.main_thread():
                limit.restore_original_limits()


class TorchDevice(Device):
    def __init__(self, name: str) -> None:
        import torch

        require(name != "cuda" or torch.cuda.is_available(), NO_CUDA)
        super().__init__(torch, name)

    @contextmanager
    def working(self) -> Iterator[None]:
        """An embedded agent shares its thread with a caller, who may have switched torch's modes."""
        torch = self.library
        with super().working(), torch.inference_mode(False), torch.autocast(self.name, enabled=False):
            yield


def device_named(name: str) -> Device:
    return Device(np, name) if name == "cpu" else TorchDevice(name)


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")
