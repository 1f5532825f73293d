"""The time and memory of Table II's 80 networks on two workers, and of pre-training one network.

    python -m benchmarks.balls_cost [table|pretraining] [SEED]

Each runs as `cogserve run`, report included. Memory is the peak of all its processes together, with shared
pages counted once. On an idle machine the wall time is about the CPU time of the busiest process.
"""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import psutil

from cogserve.replications.balls import experiments
from tests.processes import COGSERVE

RUNS = {
    "table": (experiments.working_memory(), 2),
    "pretraining": (experiments.first_epoch(1, pretraining={}) | {"sweep": {}}, 1),
}


def watch(command):
    start, cpu, peak = time.monotonic(), {}, 0
    parent = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while parent.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [parent, *parent.children(recursive=True)]
            peak = max(peak, sum(each.memory_full_info().pss for each in family))
            cpu |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
        time.sleep(2)  # counting shared pages is slow, and would take a share of the cores
    if parent.returncode:
        sys.exit("the run failed")
    return (
        f"{time.monotonic() - start:.0f} s of wall time, {sum(cpu.values()):.0f} CPU s "
        f"({max(cpu.values()):.0f} in the busiest process), {peak / 1e6:.0f} MB"
    )


def main(only=None, seed=1):
    for name in [only] if only else RUNS:
        spec, workers = RUNS[name]
        with TemporaryDirectory() as folder:
            path, out = Path(folder, "spec.json"), Path(folder, "out")
            path.write_text(json.dumps(spec | {"seed": int(seed)}))
            print(f"{name}: {watch([*COGSERVE, 'run', path, '--out', out, '--workers', str(workers)])}")
            last = pd.read_parquet(out / "evaluations.parquet").groupby(["condition", "participant"]).last()
            print("  successes by condition:", (last["accuracy"] == 1).groupby("condition").sum().tolist())


if __name__ == "__main__":
    main(*sys.argv[1:])
