"""A Boolean network's wiring, dynamics and attractors, before and after learning."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogserve.cohorts import Cohort
from cogserve.running.session import Session
from cogserve_api.errors import FailedPrecondition
from cogserve_api.v1 import boolean_net_pb2 as pb
from cogserve_api.v1.boolean_net_pb2_grpc import BooleanNetServiceStub
from cogserve_specs.tasks.boolean import BooleanSpec

if TYPE_CHECKING:
    from cogserve.report.page import Block

_PATTERNS_SHOWN, _ATTRACTORS_SHOWN, _STATES_SHOWN, _STEPS = 8, 4, 4, 11


def describe(cohort: Cohort, member: int, patterns: Sequence[Sequence[int]]) -> dict[str, Any]:
    """A member's network and what it does with the input patterns. `cohort` may be a live agent."""
    stub = cohort.connection.stub(BooleanNetServiceStub)
    before, after = (pb.WhichNetwork(cohort=cohort.id, member=member, initial=each) for each in (True, False))
    wiring = stub.GetWiring(pb.GetWiringRequest(network=after))
    found: dict[str, Any] = {
        "names": [neuron.name for neuron in wiring.neurons],
        "thresholds": [neuron.threshold for neuron in wiring.neurons],
        "weights": [list(neuron.weights) for neuron in wiring.neurons],
        "inputs": wiring.inputs,
        "outputs": wiring.outputs,
        "patterns": [],
    }
    for pattern in patterns:
        inputs, seen = list(map(bool, pattern)), dict[str, Any](inputs="".join(map(str, pattern)))
        for when, network in (("before", before), ("after", after)):
            run = stub.RunDynamics(pb.RunDynamicsRequest(network=network, inputs=inputs, steps=_STEPS))
            seen[when] = {"states": list(run.states), "transient": run.transient, "period": run.period}
        try:
            orbits = stub.FindAttractors(pb.FindAttractorsRequest(network=after, inputs=inputs)).attractors
        except FailedPrecondition:  # the network is too large
            seen["attractors"] = []
        else:
            seen["attractors"] = [(list(each.states), each.basin) for each in orbits[:_ATTRACTORS_SHOWN]]
        found["patterns"].append(seen)
    return found


def inspect(session: Session, member: int) -> Any:
    task, agents = session.job.task, session.agents
    if not isinstance(task, BooleanSpec):
        return None if session.environment.task.observation else describe(agents, member, [[1]])
    table = task.truth_table()
    shown = np.unique(np.linspace(0, len(table.patterns) - 1, _PATTERNS_SHOWN).round().astype(int))
    found = describe(agents, member, [table.patterns[row] for row in shown])
    found["names"][-len(table.outputs) :] = table.outputs
    return found | dict(zip(agents.measures, agents.measure(np.array([member]))[0].tolist(), strict=True))


def draw(found: Any) -> "list[Block]":
    from cogserve.report.networks import raster, wiring_diagram

    blocks: list[Block] = [_outcome(found)] if "learned" in found else []
    blocks += [wiring_diagram(found), raster(found)]
    if len(table := _attractor_table(found)):
        blocks += [
            f"The attractors after learning, up to {_ATTRACTORS_SHOWN} for each pattern. A state lists the "
            "neurons after the inputs, and a basin is the share of those neurons' states that lead there.",
            table,
        ]
    return blocks


def verdict(participants: pd.DataFrame) -> str | None:
    """Whether one condition's networks learned their truth table."""
    if "learned" not in participants:
        return None
    missed, count = participants.loc[participants["learned"] == 0, "best_energy"], len(participants)
    if missed.empty:
        return f"Learned by {count:,} of {count:,} networks, with best energy 0."
    energies = " to ".join(dict.fromkeys(f"{each:.4g}" for each in (missed.min(), missed.max())))
    networks = f"{len(missed):,} of {count:,} networks"
    return f"Not learned within the budget by {networks}, with best energy {energies}."


def _outcome(found: Any) -> str:
    return (
        f"This network has {'' if found['learned'] else 'not '}learned the function: its best energy is "
        f"{found['best_energy']:.4g}, after {found['perturbations']:,.0f} perturbations."
    )


def _attractor_table(found: Any) -> pd.DataFrame:
    inputs, free = found["inputs"], len(found["names"]) - found["inputs"]
    return pd.DataFrame(
        {
            "inputs": pattern["inputs"],
            "orbit": " → ".join(state[inputs:] for state in states[:_STATES_SHOWN])
            + " → …" * (len(states) > _STATES_SHOWN),
            "period": len(states),
            "basin": basin / 2**free,
            "reached from rest": "no" if place else "yes",
        }
        for pattern in found["patterns"]
        for place, (states, basin) in enumerate(pattern["attractors"])
    )
