"""The one way in which inner loops are compiled.

Fastmath stays off, because it would let a member's arithmetic depend on its neighbours. Kernels release
the GIL so that health checks answer, and are cached on disk so that a second run compiles nothing.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates no array, so it counts no references and is inlined into its callers."""
    return cast(
        Function,
        numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False, forceinline=True)(function),
    )


@lean_kernel
def unsigned(index: int) -> int:
    """An index that compiled code need not test for being negative. Add no signed number to it."""
    return np.uint64(index)  # type: ignore[return-value]


@lean_kernel
def unsigned_range(first: int, end: int) -> range:
    return range(unsigned(first), unsigned(end))
