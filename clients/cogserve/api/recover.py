"""`cogserve.recover`."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from cogserve.api.reporting import write_report
from cogserve.api.similarity_functions import load_study
from cogserve.fitting.parts import estimate_all, prepare
from cogserve.fitting.recovery import Recovered, judge, simulate_study
from cogserve.playing.inputs import hash_files
from cogserve.running.interruption import interruptible
from cogserve.storage import folders
from cogserve.storage.results import Results
from cogserve.storage.resuming import check_available, working_in
from cogserve.storage.tables import tables_of
from cogserve.transport.connections import Services
from cogserve_specs.base import named_files
from cogserve_specs.files import Source
from cogserve_specs.fit import Recovery

if TYPE_CHECKING:
    from cogserve.fitting.hierarchical.power import Power


@interruptible()
def recover(
    source: Source | None = None,
    out: str | Path | None = None,
    *,
    connect: Mapping[str, str] | None = None,
    workers: int | None = 1,
    scheduler: str | None = None,
    resume: bool = False,
    **settings: Any,
) -> "Recovered | Power":
    """A recovery study, such as `recover(task="iowa", models=["wsls", "orl"])`. See `fit` for the rest.

    With `hierarchical=True` or a `difference`, it gives the chance of finding a difference between groups.
    """
    services = Services(dict(connect or {}))
    spec = load_study(source or {}, Recovery, settings, services)
    if out is not None:
        check_available(Path(out), resume)
    carry_out = (_plan_power if spec.hierarchical else _plan_recovery)(spec, services, workers, scheduler)
    if out is None:
        return carry_out(None)
    folder, described = Path(out), {"files": hash_files([*named_files(spec), *spec.model_files()])}
    with working_in(folder, spec, described, resume=resume, last_file="report.html"):
        if (folder / "report.html").exists():
            return cast("Recovered | Power", Results(folder))
        results = carry_out(folder)
        folders.write_tables(folder, tables_of(results))
        write_report(folder, results)
    return results


def _plan_recovery(
    spec: Recovery, services: Services, workers: int | None, scheduler: str | None
) -> Callable[[Path | None], "Recovered | Power"]:
    truths, jobs = simulate_study(spec, services)
    pool = prepare(jobs, workers, scheduler)
    return lambda folder: judge(spec, truths, estimate_all(jobs, pool, folder))


def _plan_power(
    spec: Recovery, services: Services, workers: int | None, scheduler: str | None
) -> Callable[[Path | None], "Recovered | Power"]:
    from cogserve.fitting.hierarchical import chains, power

    simulated = power.simulate_studies(spec, services)
    work = sum(chains.work(each.study, power.SHORT) for each in simulated)
    pool = prepare([each.study.job for each in simulated], workers, scheduler, work)
    return partial(power.find_power, spec, simulated, pool)
