"""`cogserve.run`."""

from collections.abc import Mapping
from pathlib import Path

from cogserve.api.similarity_functions import for_a_run
from cogserve.running.experiment import finished_run
from cogserve.running.interruption import interruptible
from cogserve.running.workers import Workers
from cogserve.storage.results import Results
from cogserve.transport.connections import Services
from cogserve_specs.experiment import Experiment
from cogserve_specs.files import Source, load


@interruptible()
def run(
    spec: Source,
    out: str | Path | None = None,
    *,
    connect: Mapping[str, str] | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    resume: bool = False,
    report: bool = True,
    checkpoint_seconds: float = 30,
) -> Results:
    """Run an experiment, given as a spec file's path or as a mapping.

    `out` is a new folder for the results and their report; without it they last as long as the returned
    object. `connect` maps services to `HOST:PORT`, and the others run in this process. `workers` is a number
    of processes, and `scheduler` the address of a Dask cluster. `resume` carries on an interrupted run.
    """
    services, pool = Services(dict(connect or {})), Workers(workers, scheduler)
    experiment = load(for_a_run(spec, services), Experiment)
    with finished_run(experiment, out, services, pool, resume, checkpoint_seconds) as results:
        if report and out is not None:
            from cogserve.report.experiment import write_report

            write_report(results.folder, results)
    return results
