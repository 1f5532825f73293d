"""The error signal (Eq. 2)."""

from typing import NamedTuple

from cogserve_api.arrays import Keys
from cogserve_services.boolean_net.network import Network, settle
from cogserve_services.compiled import count_bits, kernel


class Examples(NamedTuple):
    """Each array holds a state for each example."""

    patterns: Keys  # where the dynamics start: the inputs, with every other neuron at -1
    wanted: Keys
    scored: Keys  # the outputs that the example says something about
    weight: float  # what it costs to get every example wrong in one output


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
        wrong = 0
        for time in range(transient, transient + period):
            wrong += count_bits((path[time] ^ examples.wanted[example]) & examples.scored[example])
        errors += wrong / period
        cycles += period > 1
        slowest = max(slowest, transient)
    mean = (examples.weight * errors + rules.cycle_cost * cycles) / len(examples.patterns)
    return mean + rules.transient_cost * max(0, slowest - rules.free_transient)
