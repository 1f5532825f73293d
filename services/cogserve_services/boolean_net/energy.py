"""The error signal (Eq. 2)."""

from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats, Keys
from cogserve_services.boolean_net.network import Network, settle
from cogserve_services.numerics.compiled import count_bits, kernel

_BY_OUTPUT = np.zeros(0)


class Examples(NamedTuple):
    """Each array holds a state for each example."""

    patterns: Keys  # where the dynamics start: the inputs, with every other neuron at -1
    wanted: Keys
    scored: Keys  # the outputs that the example says something about
    weight: float  # what it costs to get every example wrong in one output
    costs: Floats = _BY_OUTPUT
    """Where the outputs spell a number, how wrong each number is, from 0 to 1. It replaces `wanted`."""


class Rules(NamedTuple):
    inputs: int
    outputs: int
    free_transient: int
    transient_cost: float
    cycle_cost: float


@kernel
def energy(network: Network, examples: Examples, rules: Rules, path: Keys) -> float:
    """`path` is scratch space, whose length is the longest convergence time allowed."""
    errors, cycles, slowest = 0.0, 0, 0
    for example in range(len(examples.patterns)):
        transient, period = settle(network, rules.inputs, examples.patterns[example], path)
        if period == 0:
            return 10.0 * rules.outputs * max(examples.weight, 1.0)
        wrong = 0.0
        for time in range(transient, transient + period):
            state = path[time]
            if len(examples.costs):
                wrong += examples.costs[state >> np.uint64(len(network.links) - rules.outputs)]
            else:
                wrong += count_bits((state ^ examples.wanted[example]) & examples.scored[example])
        errors += wrong / period
        cycles += period > 1
        slowest = max(slowest, transient)
    mean = (examples.weight * errors + rules.cycle_cost * cycles) / len(examples.patterns)
    return mean + rules.transient_cost * max(0, slowest - rules.free_transient)
