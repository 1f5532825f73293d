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

IBL = {"kind": "ibl"}
CHECK = "import pydantic, yaml; pydantic.create_model('Spec', task=dict)(**yaml.safe_load(open('{}')))"


def command(*words):
    return seconds(partial(python, "-m", "cogserve", *words))


def checking(bench, side):
    sweep = dict.fromkeys(["agent.decay", "agent.noise"], np.linspace(0.2, 0.9, side).tolist())
    path = bench.file({"task": BANDIT, "agent": IBL, "sweep": sweep})
    theirs, ours = timer(python, "-c", CHECK.format(path)), partial(command, "check", path)
    return Case("check", f"{side} x {side} conditions", "yaml and pydantic", theirs, {COMMAND: ours})


def reading_of(bench, rows):
    @cache
    def path():
        made = str(bench.folder() / "trials.csv")
        csv.write_csv(pa.table(reading.pairs(rows, np.random.default_rng(2))), made)
        return made

    def script():
        return seconds(partial(python, "-c", f"import pandas; pandas.read_csv('{path()}')"))

    case = partial(Case, "read", f"{rows:,} rows", "`read_csv`")
    ours = {PYTHON: lambda: seconds(partial(read_choices, DataSpec(data=path(), task="bandit")))}
    yield case(lambda: seconds(partial(pd.read_csv, path())), ours)
    yield case(script, {COMMAND: lambda: command("data", path(), "--task", "bandit")})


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

    def theirs():
        return seconds(partial(draw_alike, folder(), bench.folder()))

    interfaces = {
        PYTHON: lambda: seconds(partial(write_report_again, folder(), read_manifest(folder()))),
        COMMAND: lambda: command("report", folder()),
    }
    return Case(f"report: {feature}", size, "as many panels in matplotlib", theirs, interfaces)


def cases(bench):
    def fit(people, out):
        cogserve.fit(spec_of(bench, people, models=RIVALS[:2]), out)

    for side in (1, 30):
        yield checking(bench, side)
    for rows in (3000, 2_000_000):
        yield from reading_of(bench, rows)
    for count in (3, 60):
        spec = {"task": BANDIT, "agent": IBL, "sweep": {"agent.decay": np.linspace(0, 2, count).tolist()}}
        yield report_of(bench, "run", f"{count} conditions", partial(cogserve.run, spec))
    for people in (2, 100):
        yield report_of(bench, "fit", f"{people} people", partial(fit, people))
