"""What a server keeps under a cohort's id, and the checks on requests that every kind of it needs."""

import json
import math
from abc import abstractmethod
from functools import cache
from pkgutil import resolve_name
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import ValidationError

from cogserve_api.arrays import Keys, Scalar, unpack
from cogserve_api.errors import FailedPrecondition, InvalidArgument, ServiceError, require
from cogserve_api.sealed import blob, take_blob
from cogserve_services.interfaces import State, Stateful
from cogserve_specs.base import AgentSpec, InputError, ServedSpec
from cogserve_specs.complaints import complain
from cogserve_specs.experiment import OneAgent, OneTask
from cogserve_specs.extras import require_extra

LONGEST_SPEC = 16 << 20


class Hosted(Stateful):
    """Its snapshots carry its spec, so that one is never restored into another model."""

    spec: ServedSpec
    size: int

    @abstractmethod
    def arrays(self) -> State: ...

    @abstractmethod
    def adopt(self, saved: State) -> None:
        """Take on arrays like those of `arrays`."""

    def state(self) -> State:
        return {"spec": blob(self.spec.to_wire()), **self.arrays()}

    def weight(self) -> int:
        return sum(values.nbytes for values in self.arrays().values())

    def restore(self, saved: State) -> None:
        part: Literal["task", "agent"] = "agent" if isinstance(self.spec, AgentSpec) else "task"
        theirs = read_spec(take_blob(saved, "spec"), part, self.spec.service)
        require(same_spec(theirs, self.spec), "snapshot: it was taken under another spec")
        self.adopt(saved)


HostedT = TypeVar("HostedT", bound=Hosted)


def as_kind(kind: type[HostedT], hosted: Hosted) -> HostedT:
    if not isinstance(hosted, kind):
        raise FailedPrecondition("cohort: this call is not for a cohort of that kind")
    return hosted


def same_spec(one: ServedSpec, other: ServedSpec) -> bool:
    """Whatever the order of their mappings, which a protobuf `Struct` does not keep."""
    return one is other or bool(json.loads(one.to_wire()) == json.loads(other.to_wire()))


def read_spec(text: str | bytes, part: Literal["task", "agent"], service: str) -> Any:
    require(len(text) <= LONGEST_SPEC, f"spec: it is over the limit of {LONGEST_SPEC >> 20} MB")
    model = OneTask if part == "task" else OneAgent
    try:
        given = {part: json.loads(text)}
    except (ValueError, RecursionError):
        raise InvalidArgument("spec: it is not JSON") from None
    try:
        spec = getattr(model.model_validate(given, context={"served": True}), part)
    except ValidationError as error:
        raise InvalidArgument(f"spec: {complain(error, model, given)}") from None
    require(
        spec.service == service, f"spec: {spec.kind} is run by the {spec.service} service; this is {service}"
    )
    for field in spec.client_side:
        unset = getattr(spec, field) == type(spec).model_fields[field].get_default(call_default_factory=True)
        require(
            unset or field in spec.presets.get(getattr(spec, "preset", ""), ()),
            f"spec: {field}: only the Python client acts on this",
        )
    return spec


def implementation_of(spec: ServedSpec) -> Any:
    """The class that the spec's own class names. No value in a spec has a say in it."""
    try:
        if extra := spec.extra_needed():
            require_extra(*extra, needed_by=spec.kind)
    except InputError as missing:
        raise InvalidArgument(str(missing)) from None
    return _resolved(spec.implementation)


_resolved = cache(resolve_name)


def read_keys(data: bytes) -> Keys:
    require(data, "keys: a cohort needs at least one member")
    return unpack(data, np.uint64, "keys")


def own_copy(values: ArrayLike, dtype: type[Scalar], shape: tuple[int, ...], name: str) -> NDArray[Scalar]:
    """Of what a task or a learner returned, which may be a view of its state, or in a plug-in misshapen."""
    copy = np.array(values, dtype, order="C")
    if copy.shape == shape:
        return copy
    is_flat = copy.squeeze().ndim <= 1 or not copy.size  # any other shape may have its axes swapped
    if not (is_flat and copy.size == math.prod(shape)):
        raise ServiceError(f"the {name} should have the shape {shape}, not {copy.shape}")
    return copy.reshape(shape)
