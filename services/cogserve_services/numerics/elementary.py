"""Logarithm and exponential in plain arithmetic, good to about one part in 10^15.

A loop over these compiles to vector instructions, and runs several times faster than one that calls the C
library. Each lane does the same operations as the scalar code, so a value never depends on its position.
"""

import math
from typing import Any

import numba
import numpy as np
from llvmlite import ir

from cogserve_services.numerics.compiled import lean_kernel

_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10  # their sum is ln 2
_ROOT_HALF_BITS = np.float64(math.sqrt(0.5)).view(np.int64)
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest whole number in the low bits
_ATANH_SERIES = tuple(1 / power for power in range(19, 0, -2))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


@lean_kernel
def log(x: float) -> float:
    """For positive, normal x. With x = m 2^k and m near 1, ln m = 2 atanh((m - 1) / (m + 1))."""
    bits = np.float64(x).view(np.int64)
    k = (bits - _ROOT_HALF_BITS) >> 52
    m = np.int64(bits - (k << 52)).view(np.float64)
    s = (m - 1) / (m + 1)
    return float(k * _LN2_HIGH + (k * _LN2_LOW + 2 * s * _polynomial(_ATANH_SERIES, s * s)))


@lean_kernel
def exp(x: float) -> float:
    """For x up to 700. With x = k ln 2 + r and r small, exp x = 2^k exp r. Below -700 it gives 0."""
    rounded = np.float64(max(x, -700.0) * (1 / math.log(2)) + _ROUNDER)
    k = rounded - _ROUNDER
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    power_of_two = np.int64((rounded.view(np.int64) + 1023) << 52).view(np.float64)
    return float(power_of_two * _polynomial(_EXP_SERIES, r)) if x >= -700 else 0.0


@lean_kernel
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = coefficients[0]
    for place in range(1, len(coefficients)):
        total = _multiply_add(total, x, coefficients[place])
    return total


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def _multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c, as one instruction if the processor has it."""
    return _on_doubles("llvm.fmuladd", 3)


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def larger(typing: Any, a: Any, b: Any) -> Any:
    """`max` for numbers that are not NaN, which lets a loop find the largest by vector instructions."""
    return _on_doubles("llvm.maxnum", 2, fastmath=("nnan", "nsz"))


def _on_doubles(name: str, count: int, fastmath: tuple[str, ...] = ()) -> Any:
    """The signature and code of a call to one of LLVM's own functions, which takes so many numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        double = ir.DoubleType()
        function = builder.module.declare_intrinsic(name, [double], ir.FunctionType(double, [double] * count))
        return builder.call(function, values, fastmath=fastmath)

    return numba.float64(*[numba.float64] * count), generate
