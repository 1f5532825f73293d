"""Every feature through each interface, small and large: python -m benchmarks.wide [WORD ...]

Words pick the rows whose feature, interface and input have them all. A ratio is the baseline's CPU time over
ours, with every process counted, so more is better. A slow baseline is timed on a sample. An echo and
`read_csv` do far less than we do, so those ratios are bound to be under 1.
"""

import sys
import warnings
from itertools import chain

from benchmarks.features import files, fitting, live, served, simulating
from benchmarks.features.bench import COMMAND, PYTHON, Bench
from benchmarks.meters import without_compiling


def rows(bench, words):
    warmed, modules = set(), (simulating, files, fitting, live, served)
    for feature, size, baseline, theirs, interfaces in chain(*(each.cases(bench) for each in modules)):
        chosen = [name for name in interfaces if all(word in f"{feature} {name} {size}" for word in words)]
        their_seconds = theirs() if chosen else 0
        for name in chosen:
            if (feature, name) not in warmed:  # the first time pays for imports
                warmed.add((feature, name))
                interfaces[name]()
            ours = without_compiling(interfaces[name])
            start = bench.script_seconds if name == COMMAND and PYTHON in interfaces else 0
            ratio = (their_seconds + start) / ours
            row = f"| {ratio:.3g} | {feature} | {name} | {size} | {ours:.3g} | {baseline} |"
            print(row, file=sys.stderr)
            yield ratio, row


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="pyibl|pyactup")
    with Bench() as bench:
        table = sorted(rows(bench, sys.argv[1:]))
    print("| ratio | feature | interface | input | our CPU s | baseline |\n|---|---|---|---|---|---|")
    print(*(row for _, row in table), sep="\n")
