"""`cogserve.run`: an experiment from its spec to its results folder."""

import json
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from cogserve import folders
from cogserve.connections import Services
from cogserve.demonstrations.teaching import check_demonstrations
from cogserve.results import Results
from cogserve.running import assembly
from cogserve.running.assignment import FINISHED, Assignment, play, play_elsewhere
from cogserve.running.inputs import file_hashes
from cogserve.running.plan import Job, cohort_sizes, divide, whole_jobs
from cogserve.running.session import open_session
from cogserve.running.trial_table import COMMON_COLUMNS, own_columns, trial_schema
from cogserve.workers import Workers
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_specs.base import InputError
from cogserve_specs.experiment import Experiment
from cogserve_specs.files import Source, load

MOST_STEPS = 10**11
_CLUSTER_PIECES = 16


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
    experiment = load(spec, Experiment)
    services, pool = Services(dict(connect or {})), Workers(workers, scheduler)
    resume = resume and out is not None and (Path(out) / "run.json").exists()
    if out is not None and not resume:
        folders.check_unused(Path(out), ", or --resume an interrupted run")
    jobs = whole_jobs(experiment)
    services.check_names(used=[spec.service for job in jobs for spec in (job.task, job.agent)])
    tasks = [_rehearse(job, services) for job in jobs]
    folder = Path(tempfile.mkdtemp(prefix="cogserve-") if out is None else out)
    try:
        manifest = _describe(
            experiment, cohort_sizes(jobs, tasks, max(workers, _CLUSTER_PIECES if scheduler else 1))
        )
        if resume:
            manifest = _resumed(folder, manifest)
        else:
            folders.write_manifest(folders.claim(folder), manifest)
        if not (folder / "participants.parquet").exists():
            unfinished, name = folder / "unfinished", manifest["id"]
            cohorts = [
                Assignment(job, f"{name}-{number}", unfinished / str(number), services, checkpoint_seconds)
                for number, job in enumerate(divide(jobs, manifest["cohorts"]), 1)
            ]
            _play_all(cohorts, pool, folder, experiment, tasks)
        shutil.rmtree(folder / "unfinished", ignore_errors=True)
        results = Results(folder)
    except BaseException:
        if out is None:
            shutil.rmtree(folder)
        raise
    if out is None:
        weakref.finalize(results, shutil.rmtree, folder, ignore_errors=True)
        return results
    folders.write_csv(folder / "summary.csv", results.summary)
    if report:
        from cogserve.report.experiment import write_report

        write_report(results)
    return results


def _rehearse(job: Job, services: Services) -> TaskInfo:
    """Open one member, so that whatever is wrong shows before a folder is made."""
    check_demonstrations(job, services)
    with open_session(job.part(slice(1)), services) as session:
        task = session.environment.task
        measures = ["steps", "return", *task.measures, *session.agents.measures]
    for names in (
        ["condition", "participant", "phase", "episode", *measures],
        COMMON_COLUMNS + own_columns(task),
    ):
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"the results would have two columns called {twice[0]!r}")
    for rule in (rule for phase in job.phases for rule in phase.stop):
        if rule.measure not in measures:
            raise InputError(
                f"stop.measure: there is no {rule.measure!r}; the measures are {', '.join(measures[:30])}"
            )
    steps = job.size * job.episodes(task) * (1 if task.sequential else task.max_steps)
    if steps > MOST_STEPS:
        raise InputError(
            f"participants x episodes x trials come to {steps:.0e} steps, over the limit of {MOST_STEPS:.0e}"
        )
    return task


def _describe(experiment: Experiment, cohorts: list[list[int]]) -> dict[str, Any]:
    return {
        "id": uuid4().hex,
        "cohorts": cohorts,  # kept, so that a resumed run is divided as it was
        "spec": experiment.model_dump(mode="json"),
        "conditions": [
            {"condition": each.number, "agent": each.agent_name, **each.swept}
            for each in experiment.conditions
        ],
        "given": experiment.model_dump(mode="json", exclude_unset=True),
        "files": file_hashes(experiment),
    }


def _resumed(folder: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    stored = folders.read_manifest(folder)
    # Read again, so that a field added by a later release makes no difference.
    started_with = load(stored["given"], Experiment).model_dump(mode="json") if "given" in stored else None
    if json.dumps(started_with) != json.dumps(manifest["spec"]):
        raise InputError(f"cannot resume: the run in {folder} was started with another spec")
    if stored["files"] != manifest["files"]:
        raise InputError(f"cannot resume: an input file has changed since the run in {folder} was started")
    return stored


def _play_all(
    cohorts: Sequence[Assignment],
    pool: Workers,
    folder: Path,
    experiment: Experiment,
    tasks: Sequence[TaskInfo],
) -> None:
    def as_they_finish() -> Iterator[Assignment]:
        waiting = [cohort for cohort in cohorts if not cohort.finished]
        played = pool.map(play_elsewhere if pool.scheduler else play, waiting, experiment.name)
        names = {cohort.name for cohort in waiting}
        for cohort in cohorts:
            for name, content in next(played).items() if cohort.name in names else ():
                cohort.folder.mkdir(parents=True, exist_ok=True)
                folders.write_file(cohort.folder / Path(name).name, content)
            yield cohort
        next(played, None)

    if experiment.save_trials:
        assembly.write_table(folder / "trials.parquet", as_they_finish(), trial_schema(tasks))
    else:
        list(as_they_finish())
    if inspections := [
        found for cohort in cohorts for found in json.loads((cohort.folder / FINISHED).read_bytes())
    ]:
        folders.write_file(folder / "inspections.json", json.dumps(inspections))
    assembly.write_other_tables(folder, cohorts)
