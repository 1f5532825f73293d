"""Energy evaluations per CPU second at 10 neurons: the compiled code against plain numpy.

    python -m benchmarks.boolean_speed

Both evaluate the same random networks on the same truth table, and their energies are compared.
"""

import numpy as np

from benchmarks.meters import cpu_seconds, medians
from cogserve_services.boolean_net.energy import Examples, Rules, energy
from cogserve_services.boolean_net.network import Network, pack_bits
from cogserve_services.numerics.compiled import kernel
from cogserve_specs.tasks.boolean import BooleanSpec
from tests.services.boolean_net import reference
from tests.services.boolean_net.packing import from_weights

NEURONS, NETWORKS, REPEATS, ROUNDS = 10, 2000, 200, 5
COSTS, MAX_STEPS = (2, 0.01, 0.01), 64


@kernel
def energies(networks, examples, rules, repeats):
    """Called from compiled code, as the search calls it."""
    found, path = np.zeros(len(networks.links)), np.empty(MAX_STEPS, np.uint64)
    for _ in range(repeats):
        for each in range(len(found)):
            network = Network(
                networks.links[each], networks.signs[each], networks.thresholds[each], networks.quorum[each]
            )
            found[each] += energy(network, examples, rules, path)
    return found / repeats


def compare(function):
    table, chance = BooleanSpec(function=function).truth_table(), np.random.default_rng(0)
    patterns, targets = 2 * np.array(table.patterns) - 1, 2 * np.array(table.targets) - 1
    plain = [reference.random_network(chance, NEURONS, max_threshold=0.5) for _ in range(NETWORKS)]
    packed = Network(*map(np.array, zip(*(from_weights(*each) for each in plain), strict=True)))
    shift = np.uint64(NEURONS - 1)
    examples = Examples(
        pack_bits(patterns > 0), pack_bits(targets > 0) << shift, pack_bits(targets != 0) << shift, 1.0
    )
    arguments = (packed, examples, Rules(len(table.inputs), 1, *COSTS), REPEATS)

    def plainly():
        return [reference.energy(*each, patterns, targets, *COSTS, MAX_STEPS) for each in plain]

    np.testing.assert_allclose(energies(*arguments), plainly())
    contenders = {
        "compiled": lambda: NETWORKS * REPEATS / cpu_seconds(lambda: energies(*arguments)),
        "numpy": lambda: NETWORKS / cpu_seconds(plainly),
    }
    compiled, numpy = medians(contenders, ROUNDS).values()
    print(f"{function:<7} compiled {compiled:>10,.0f}/s   numpy {numpy:>7,.0f}/s   {compiled / numpy:.0f}x")


if __name__ == "__main__":
    compare("xor")
    compare("parity")
