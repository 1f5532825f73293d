"""Many arrays as one argument of a kernel, since each that Python hands over costs 0.2 microseconds."""

from functools import cached_property
from typing import Any

from numba import types
from numba.experimental import structref

from cogserve_services.numerics.compiled import kernel


@structref.register
class _BundleType(types.StructRef):  # type: ignore[misc]
    pass


class _Bundle(structref.StructRefProxy):  # type: ignore[misc]
    @cached_property
    def _numba_type_(self) -> Any:  # which every call asks for twice
        return super()._numba_type_


structref.define_proxy(_Bundle, _BundleType, ["content"])


@kernel
def bundle(content: tuple[Any, ...]) -> Any:
    """Kernels read it as `.content`. Its arrays are shared, not copied."""
    return _Bundle(content)
