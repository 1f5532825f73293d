"""Checking a spec, reading data, and writing reports."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa
from matplotlib.figure import Figure
from pyarrow import csv

import cogserve
from benchmarks import reading
from benchmarks.features.bench import COMMAND, PYTHON, Case, seconds, timer
from benchmarks.features.fitting import RIVALS, spec_of
from benchmarks.features.simulating import BANDIT
from benchmarks.meters import python
from cogserve.api.reporting import write_report_again
from cogserve.data.choices import read_choices
from cogserve.storage.folders import read_manifest
from cogserve_specs.data_spec import DataSpec

CHECK = "import pydantic, yaml; pydantic.create_model('Spec', task=dict)(**yaml.safe_load(open('{}')))"


def command(*words):
    return seconds(partial(python, "-m", "cogserve", *words))


def checking(bench):
    for side in (1, 30):
        values = np.linspace(0.2, 0.9, side).round(3).tolist()
        path = bench.file(
            {
                "task": BANDIT,
                "agent": {"kind": "ibl"},
                "sweep": {"agent.decay": values, "agent.noise": values},
            }
        )
        script = CHECK.format(path)
        interfaces = {COMMAND: partial(command, "check", path)}
        yield Case(
            "check", f"{side**2} conditions", "yaml and pydantic", timer(python, "-c", script), interfaces
        )


def reading_of(bench, rows):
    @cache
    def path():
        csv.write_csv(
            pa.table(reading.pairs(rows, np.random.default_rng(2))), made := bench.folder() / "t.csv"
        )
        return str(made)

    size, ours = f"{rows:,} rows", lambda spec: read_choices(DataSpec(data=spec, task="bandit"))
    interfaces = {PYTHON: lambda: timer(ours, path())()}
    yield Case("read", size, "read_csv", lambda: timer(pd.read_csv, path())(), interfaces)
    interfaces = {COMMAND: lambda: command("data", path(), "--task", "bandit")}
    theirs = lambda: timer(python, "-c", f"import pandas; pandas.read_csv('{path()}')")()  # noqa: E731
    yield Case("read", size, "read_csv", theirs, interfaces)


def draw_alike(folder, scratch):
    """As many panels as the page has, each a line with a band, as SVG and as PDF."""
    for _ in range((folder / "report.html").read_text().count("<svg")):
        axes = (figure := Figure(figsize=(4, 3), layout="constrained")).subplots()
        axes.plot(values := np.arange(100) ** 0.5)
        axes.fill_between(range(100), values - 1, values + 1, alpha=0.2)
        axes.set(xlabel="trial", ylabel="share")
        for kind in ("svg", "pdf"):
            figure.savefig(scratch / f"panel.{kind}")


def report_of(bench, feature, size, make):
    @cache
    def folder():
        make(out := bench.folder())
        return out

    interfaces = {
        PYTHON: lambda: timer(write_report_again, folder(), read_manifest(folder()))(),
        COMMAND: lambda: command("report", folder()),
    }
    theirs = lambda: timer(draw_alike, folder(), bench.folder())()  # noqa: E731
    return Case(f"report: {feature}", size, "as many panels in matplotlib", theirs, interfaces)


def cases(bench):
    yield from checking(bench)
    for rows in (3000, 2_000_000):
        yield from reading_of(bench, rows)
    for count in (3, 60):
        spec = {
            "task": BANDIT,
            "agent": {"kind": "ibl"},
            "sweep": {"agent.decay": [each / 50 for each in range(count)]},
        }
        yield report_of(bench, "run", f"{count} conditions", partial(cogserve.run, spec))
    for people in (2, 100):
        make = lambda out, people=people: cogserve.fit(spec_of(bench, people, models=RIVALS[:2]), out)  # noqa: E731
        yield report_of(bench, "fit", f"{people} people", make)
