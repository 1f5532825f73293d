"""Numpy arrays to and from the protocol's `bytes` fields and `Array` messages."""

import math
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cogserve_api.errors import InvalidArgument, require
from cogserve_api.v1.play_pb2 import Array

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Keys: TypeAlias = NDArray[np.uint64]
Bools: TypeAlias = NDArray[np.bool_]
Endings: TypeAlias = NDArray[np.uint8]
AnyArray: TypeAlias = NDArray[Any]
Scalar = TypeVar("Scalar", bound=np.generic)

GOES_ON, TERMINATED, TRUNCATED = _ENDINGS = bytes([0, 1, 2])

LARGEST_NUMBER = 1e100
"""Far beyond any real reward or observation, and small enough that sums and squares stay finite."""

CHUNK_BYTES = 2 << 20
"""The size of the pieces in which snapshots and lessons travel."""

MESSAGE_BYTES = 64 << 20
"""The largest message that either end accepts."""

_TYPES = {"bool", "uint8", "int8", "int16", "int32", "int64", "uint32", "uint64", "float32", "float64"}


def every(values: AnyArray) -> bool:
    """`values.all()` at a sixth of its fixed cost, for checks that run at every step."""
    return bool(np.count_nonzero(values) == values.size)


def pack(values: ArrayLike, dtype: type[np.generic]) -> bytes:
    return np.asarray(values, dtype).tobytes()


def unpack(data: bytes, dtype: type[Scalar], field: str, *shape: int) -> NDArray[Scalar]:
    """A read-only view of a packed field, refused unless it has the shape (if one is given)."""
    try:
        values = np.frombuffer(data, dtype)
        return values.reshape(shape) if shape else values
    except ValueError:
        wanted = " x ".join(map(str, shape)) or "whole"
        raise InvalidArgument(
            f"{field}: {len(data)} bytes are not {wanted} {dtype.__name__} values"
        ) from None


def checked_numbers(values: Floats, field: str) -> Floats:
    """A writable copy, refused if it holds NaN or an absurd value."""
    if values.size and not every(np.abs(values) <= LARGEST_NUMBER):
        raise InvalidArgument(f"{field}: every value must be a finite number within {LARGEST_NUMBER:g} of 0")
    return values.copy()


def checked_payoffs(values: Floats, field: str) -> Floats:
    """As `checked_numbers`, with NaN for a payoff that was not shown."""
    if np.count_nonzero(np.abs(values) > LARGEST_NUMBER):
        raise InvalidArgument(f"{field}: every value must be NaN, or within {LARGEST_NUMBER:g} of 0")
    return values.copy()


def unpack_numbers(data: bytes, field: str, *shape: int) -> Floats:
    return checked_numbers(unpack(data, np.float64, field, *shape), field)


def unpack_payoffs(data: bytes, field: str, *shape: int) -> Floats:
    return checked_payoffs(unpack(data, np.float64, field, *shape), field)


def unpack_endings(data: bytes, field: str, rows: int) -> Endings:
    ending = unpack(data, np.uint8, field, rows).copy()
    if data.translate(None, _ENDINGS):
        raise InvalidArgument(f"{field}: each must be 0, 1 or 2")
    return ending


def unpack_indices(data: bytes, field: str, *shape: int) -> Ints:
    return unpack(data, np.int32, field, *shape).astype(np.int64)


def to_message(values: AnyArray) -> Array:
    return Array(type=values.dtype.name, shape=values.shape, data=values.tobytes())


def from_message(message: Array, field: str) -> AnyArray:
    require(message.type in _TYPES, f"{field}.type: must be one of {', '.join(sorted(_TYPES))}")
    dtype, shape = np.dtype(message.type), tuple(message.shape)
    fits = len(shape) <= 8 and math.prod(shape) * dtype.itemsize == len(message.data)
    require(fits and math.prod(filter(None, shape)) < 1 << 40, f"{field}.shape: does not match its data")
    return np.frombuffer(message.data, dtype).reshape(shape).copy()


def grown(values: NDArray[Scalar], needed: int, axis: int = 0) -> NDArray[Scalar]:
    """The array itself if it is long enough along the axis; else a zero-padded copy, at least doubled."""
    length = values.shape[axis]
    if needed <= length:
        return values
    larger = np.zeros(
        (*values.shape[:axis], max(needed, 2 * length), *values.shape[axis + 1 :]), values.dtype
    )
    larger[tuple(map(slice, values.shape))] = values
    return larger
