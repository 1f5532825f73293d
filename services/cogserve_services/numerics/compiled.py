"""The one way in which inner loops are compiled.

Fastmath stays off, because it would let a member's arithmetic depend on its neighbours. Kernels release
the GIL so that health checks answer, and are cached on disk so that a second run compiles nothing.
"""

import gc
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.caching import NullCache
from numba.core.registry import CPUDispatcher
from numba.extending import typeof_impl

from cogserve_services.numerics.kernel_cache import cache_of
from cogserve_services.numerics.linking import CalleeCompiler

Function = TypeVar("Function", bound=Callable[..., Any])


_LEAN = {"_nrt": False, "forceinline": True}
CHECKED = {"_nrt": True, "forceinline": True, "boundscheck": True, "error_model": "numpy"}
"""For code that users write, which may allocate arrays and may index beyond them."""


def kernel(function: Function) -> Function:
    return _compiled(function, partial(cache_of, function))


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates no array, so it counts no references and is inlined into its callers."""
    return _compiled(function, partial(cache_of, function), **_LEAN)


def generated_kernel(function: Function, name: str, digest: str, cached_with: str | None) -> Function:
    """A lean kernel around somebody's code, which has that name and digest.

    To cache it, name the module that joins the two. Its arguments must then be of numba's own types.
    """
    function.__qualname__ = f"{name}_{function.__qualname__.rpartition('.')[2]}"
    cache = cache_of(function, cached_with, digest) if cached_with else NullCache()
    function.__qualname__ += f"_{digest}"  # machine code is linked by name
    return _compiled(function, lambda as_callee: NullCache() if as_callee else cache, **_LEAN)


def checked_function(function: Function) -> Function:
    return _compiled(function, lambda as_callee: NullCache(), **CHECKED)


class _Callee(CPUDispatcher):  # type: ignore[misc]
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """numba would compile it again for each constant that is passed. Only users' code may need that."""
        if not self.targetoptions.get("boundscheck"):
            arguments = tuple(map(numba.types.unliteral, arguments))
        return super().get_call_template(arguments, keywords)


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """Other kernels call a twin that Python cannot, which spares a quarter of the compiling."""

    cache_for: Callable[..., Any]

    def compile(self, signature: Any) -> Any:
        """Collecting garbage meanwhile would add an eighth."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile(signature)
        finally:
            if was_collecting:
                gc.enable()

    @cached_property
    def _callee(self) -> Any:
        options = self.targetoptions | {"no_cpython_wrapper": True}
        twin = _Callee(self.py_func, targetoptions=options, pipeline_class=CalleeCompiler)
        twin._cache = self.cache_for(as_callee=True)
        return twin


@typeof_impl.register(_Kernel)  # type: ignore[untyped-decorator]
def _type_in_kernels(value: _Kernel, _: Any) -> Any:
    return value._callee._type


def _compiled(function: Function, cache_for: Callable[..., Any], **options: Any) -> Function:
    if numba.config.DISABLE_JIT:
        return function
    usual = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = _Kernel(function, targetoptions=usual | options)
    dispatcher.cache_for, dispatcher._cache = cache_for, cache_for(as_callee=False)
    return cast(Function, dispatcher)


ONE: int = np.uint64(1)  # type: ignore[assignment]
"""To add to an unsigned index."""


@lean_kernel
def unsigned(index: int) -> int:
    """An index that compiled code need not test for being negative. Add no signed number to it."""
    return np.uint64(index)  # type: ignore[return-value]


@lean_kernel
def unsigned_range(first: int, end: int) -> range:
    return range(unsigned(first), unsigned(end))


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, values: Any, index: Any) -> Any:
    """Ask the processor to fetch an element that will soon be used, by its place in the flattened array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        element = builder.gep(context.make_array(values)(context, builder, arguments[0]).data, [arguments[1]])
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # to be read, kept close, and data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(element, cgutils.voidptr_t), *hints])

    return numba.void(values, numba.int64), generate


@lean_kernel
def shift_up(values: Any, first: int, end: int) -> None:
    """Open a place at `first` among the `end` values in use."""
    _move(values, unsigned(first), unsigned(first) + ONE, unsigned(end) - unsigned(first))


@lean_kernel
def shift_down(values: Any, first: int, end: int) -> None:
    """Close the place at `first` among the `end` values in use."""
    _move(values, unsigned(first) + ONE, unsigned(first), unsigned(end) - unsigned(first) - ONE)


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def _move(typing: Any, values: Any, source: Any, target: Any, rows: Any) -> Any:
    """Copy rows within a contiguous array, without a copy in between."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        whole, *places, count = arguments
        array = context.make_array(values)(context, builder, whole)
        stride = array.itemsize
        for length in cgutils.unpack_tuple(builder, array.shape)[1:]:
            stride = builder.mul(stride, length)
        old, new = (cgutils.pointer_add(builder, array.data, builder.mul(each, stride)) for each in places)
        cgutils.raw_memmove(builder, new, old, builder.mul(count, stride), 1)

    return numba.void(values, numba.uint64, numba.uint64, numba.uint64), generate


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def count_bits(typing: Any, bits: Any) -> Any:
    return numba.int64(numba.uint64), lambda context, builder, signature, values: builder.ctpop(values[0])
