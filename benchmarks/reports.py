"""The time and size of reports, with their PDFs: python -m benchmarks.reports"""

import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import cogserve
from benchmarks.meters import cpu_seconds, medians
from cogserve.report import experiment, fit

DATA = Path(os.environ.get("COGSERVE_DATA", "../shared/data"))


def sweep(decays: int, noises: int, folder: Path) -> Any:
    values = {"agent.decay": np.linspace(0.1, 2, decays), "agent.noise": np.linspace(0.1, 2, noises)}
    swept = {path: each.round(3).tolist() for path, each in values.items()}
    spec = {"task": {"kind": "iowa"}, "agent": {"kind": "ibl"}, "sweep": swept}
    return partial(experiment.write_report, folder, cogserve.run(spec, folder, report=False))


def fitted(data: str, folder: Path) -> Any:
    fits = cogserve.fit(DATA / data, folder, task="iowa", models="wsls,q_learning,pvl_delta")
    return partial(fit.write_report, folder, fits)


CASES = {
    "2 conditions": partial(sweep, 2, 1),
    "36 conditions": partial(sweep, 6, 6),
    "225 conditions": partial(sweep, 15, 15),
    "1 person": partial(fitted, "lab_files/pygame_IGT_DD-0635.csv"),
    "617 people": partial(fitted, "many_labs"),
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        writers = {name: prepare(Path(root) / name) for name, prepare in CASES.items()}
        seconds = medians({name: partial(cpu_seconds, write) for name, write in writers.items()}, rounds=3)
        for name, each in seconds.items():
            size = (Path(root) / name / "report.html").stat().st_size
            print(f"{name:<16} {each:4.1f} CPU s  {size / 1e6:4.2f} MB")
