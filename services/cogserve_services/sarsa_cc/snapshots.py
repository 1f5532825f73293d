"""Checks on a saved state, whose arrays may have grown and whose counts compiled code will trust."""

import numpy as np

from cogserve_api.errors import require
from cogserve_services.interfaces import State
from cogserve_specs.agents.sarsa_cc import SarsaCcSpec


def check(saved: State, fresh: State, spec: SarsaCcSpec) -> None:
    """`fresh` is the state of a new learner with the same spec, task and size."""
    require(saved.keys() == fresh.keys(), "snapshot: its arrays are not those of this model")
    for name, own in fresh.items():
        alike = saved[name].dtype == own.dtype and saved[name].ndim == own.ndim
        require(
            alike and np.isfinite(saved[name]).all(),
            f"snapshot: the array {name} has the wrong type or values",
        )

    (size, inputs), features = fresh["waiting/pattern"].shape, fresh["model/observation"].shape[1]
    room, entries = saved["networks/layer"].shape[1], saved["cache/values"].shape[1]
    states, pairs = len(saved["model/reward"]), len(saved.get("pretraining/complexity", ()))
    grown = {
        "networks/hidden": (size, room, 1 + inputs + room),
        "networks/output": (size, 1 + inputs + room),
        "networks/layer": (size, room),
        "cache/keys": (size, entries, 2),
        "cache/values": (size, entries),
        "cache/patterns": (size, entries, inputs),
        "model/observation": (states, features),
        "model/reward": (states,),
        "model/first": (states + 1,),
        "model/successor": saved["model/probability"].shape,
        "model/probability": saved["model/successor"].shape,
        "model/key": (len(saved["model/successor"]),),
        "pretraining/patterns": (pairs, inputs),
        "pretraining/complexity": (min(pairs, spec.pretraining.batch if spec.pretraining else 0),),
    }
    for name, own in fresh.items():
        require(
            saved[name].shape == grown.get(name, own.shape), f"snapshot: the array {name} has the wrong shape"
        )

    require((saved["scale/stretch"] >= 1).all(), "snapshot: scale/stretch is out of range")
    highest = {
        "networks/recruits": min(room, spec.most_units()),
        "cache/used": min(entries, 4 * spec.batch_steps),
        "batch": spec.batch_steps,
        "pretraining/turn": size - 1,
        "pretraining/recruits": room,
    }
    for name in highest.keys() & saved.keys():
        require(
            0 <= saved[name].min() <= saved[name].max() <= highest[name], f"snapshot: {name} is out of range"
        )
