"""The one stored format of snapshots, checkpoints and durable agents: named arrays with a checksum."""

import zlib
from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from google.protobuf.message import DecodeError, Message

from cogserve_api.arrays import AnyArray, from_message
from cogserve_api.errors import InvalidArgument, require
from cogserve_api.v1.stored_pb2 import Sealed

FORMAT = 1
_MAGIC = b"cogserve"

MessageT = TypeVar("MessageT", bound=Message)


def seal(arrays: Mapping[str, AnyArray]) -> bytes:
    # Messages laid end to end read as one, so only one array at a time needs protobuf's copies.
    pieces, checksum = [Sealed(format=FORMAT).SerializeToString()], 0
    for name in sorted(arrays):
        piece, values = Sealed(), arrays[name]
        entry = piece.arrays[name]
        entry.type, entry.shape[:], entry.data = values.dtype.name, values.shape, values.tobytes()
        pieces.append(piece.SerializeToString())
    for serialised in pieces:
        checksum = zlib.crc32(serialised, checksum)
    return b"".join([_MAGIC, checksum.to_bytes(4, "little"), *pieces])


def unseal(data: bytes) -> dict[str, AnyArray]:
    require(data[:8] == _MAGIC, "snapshot: this is not a cogserve snapshot")
    require(
        data[8:12] == zlib.crc32(data[12:]).to_bytes(4, "little"),
        "snapshot: it is truncated or damaged (its checksum fails)",
    )
    sealed = parse(Sealed, data[12:])
    require(
        sealed.format == FORMAT, f"snapshot: its format is {sealed.format}, and this release reads {FORMAT}"
    )
    return {name: from_message(array, f"snapshot: {name}") for name, array in sealed.arrays.items()}


def blob(content: bytes | str | Message) -> AnyArray:
    """Bytes, text or a message as an array, to be sealed beside others."""
    if isinstance(content, Message):
        content = content.SerializeToString(deterministic=True)
    return np.frombuffer(content.encode() if isinstance(content, str) else content, np.uint8)


def take_blob(arrays: dict[str, AnyArray], name: str) -> bytes:
    require(name in arrays, f"snapshot: it has no '{name}', so it was taken from something else")
    return arrays.pop(name).tobytes()


def parse(message_type: type[MessageT], data: bytes) -> MessageT:
    try:
        return message_type.FromString(data)
    except DecodeError:
        raise InvalidArgument(f"snapshot: its {message_type.__name__} is damaged") from None


def nest(prefix: str, arrays: Mapping[str, AnyArray]) -> dict[str, AnyArray]:
    return {f"{prefix}/{name}": values for name, values in arrays.items()}


def take_nested(arrays: dict[str, AnyArray], prefix: str) -> dict[str, AnyArray]:
    names = [name for name in arrays if name.startswith(f"{prefix}/")]
    return {name.removeprefix(f"{prefix}/"): arrays.pop(name) for name in names}
