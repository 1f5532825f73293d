"""An experiment, from its spec to its results folder."""

import json
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any
from uuid import uuid4

from cogserve.playing.inputs import file_hashes, notes_on
from cogserve.playing.plan import PlayJob, check_length, cohort_sizes, divide, whole_jobs
from cogserve.playing.session import open_session
from cogserve.priming.teaching import notes_on_demonstrations
from cogserve.running import assembly
from cogserve.running.assignment import FINISHED, Assignment, play, play_elsewhere
from cogserve.running.resolving import resolved
from cogserve.running.trial_table import COMMON_COLUMNS, check_distinct, own_columns, trial_schema
from cogserve.running.workers import Workers
from cogserve.storage import folders
from cogserve.storage.results import Results
from cogserve.storage.resuming import UNFINISHED, check_available, working_in
from cogserve.transport.connections import Services
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_specs.base import Extent, InputError
from cogserve_specs.experiment import Experiment

_CLUSTER_PIECES = 16
_LAST_TABLE = "participants.parquet"


@contextmanager
def finished_run(
    experiment: Experiment,
    out: str | Path | None,
    services: Services,
    pool: Workers,
    resume: bool = False,
    checkpoint_seconds: float = 30,
) -> Iterator[Results]:
    """Play the experiment, and hold its folder while the caller adds to it."""
    if out is not None:
        check_available(Path(out), resume)
    jobs = whole_jobs(experiment)
    services.check_names(used=[spec.service for job in jobs for spec in (*job.tasks(), job.agent)])
    notes = notes_on(job.task for job in jobs) + notes_on_demonstrations(jobs, services)
    tasks = [_rehearse(job, services) for job in jobs]
    check_length(jobs, [Extent(task.cases, 1 if task.sequential else task.max_steps) for task in tasks])
    described = _describe(
        experiment, jobs, tasks, pieces=max(pool.count, _CLUSTER_PIECES if pool.scheduler else 1)
    )
    described["notes"] = notes
    extras = (spec.extra_needed() for job in jobs for spec in (*job.tasks(), job.agent))
    libraries = [module for _, module in filter(None, extras)]
    folder = Path(tempfile.mkdtemp(prefix="cogserve-") if out is None else out)
    try:
        with (
            folders.not_flushing() if out is None else nullcontext(),
            working_in(
                folder, experiment, described, resume=resume, last_file=_LAST_TABLE, libraries=libraries
            ) as manifest,
        ):
            if not (folder / _LAST_TABLE).exists():
                unfinished, name = folder / UNFINISHED, manifest["id"]
                cohorts = [
                    Assignment(
                        job, f"{name}-{number}", unfinished / str(number), services, checkpoint_seconds
                    )
                    for number, job in enumerate(divide(jobs, manifest["cohorts"]), 1)
                ]
                _play_all(cohorts, pool, folder, experiment, tasks)
            results = Results(folder)
            if out is not None:
                folders.write_csv(folder / "summary.csv", results.summary)
            yield results
    except BaseException:
        if out is None:
            shutil.rmtree(folder)
        raise
    if out is None:
        weakref.finalize(results, shutil.rmtree, folder, ignore_errors=True)


def _rehearse(job: PlayJob, services: Services) -> TaskInfo:
    """Open one member, so that whatever is wrong shows before a folder is made."""
    with open_session(job.part(slice(1)), services) as session:
        for phase, environment in zip(job.phases, session.environments, strict=True):
            measures = ["steps", "return", *environment.task.measures, *session.agents.measures]
            _check_columns(environment.task, measures)
            for rule in (rule for rule in phase.stop if rule.measure not in measures):
                raise InputError(
                    f"stop.measure: there is no {rule.measure!r}; the measures are {', '.join(measures[:30])}"
                )
        return session.agents.task


def _check_columns(task: TaskInfo, measures: list[str]) -> None:
    """Tasks and agents name their own columns, which must not take the place of ours or of each other's."""
    for names in (
        ["condition", "participant", "member", "phase", "epoch", "episode", "episodes", "stopped", *measures],
        ["member", *COMMON_COLUMNS, *own_columns(task)],
        ["options", "choice", *(feature.name for feature in task.attributes)],
    ):
        check_distinct(names, "the results")


def _describe(
    experiment: Experiment, jobs: Sequence[PlayJob], tasks: Sequence[TaskInfo], pieces: int
) -> dict[str, Any]:
    return {
        **resolved(experiment, jobs, tasks),
        "id": uuid4().hex,
        "cohorts": cohort_sizes(jobs, tasks, pieces),  # kept, so that a resumed run is divided as it was
        "conditions": [
            {"condition": each.number, "agent": each.agent_name, **each.swept}
            for each in experiment.conditions
        ],
        "files": file_hashes(experiment),
    }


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
                folders.make_folder(cohort.folder)
                folders.write_file(cohort.folder / Path(name).name, content)
            yield cohort
        next(played, None)

    if experiment.save_trials:
        assembly.write_table(folder / "trials.parquet", cohorts, trial_schema(tasks), as_they_finish())
    else:
        list(as_they_finish())
    if inspections := [
        found for cohort in cohorts for found in json.loads((cohort.folder / FINISHED).read_bytes())
    ]:
        inspections.sort(key=lambda found: found["condition"])
        folders.write_file(folder / "inspections.json", json.dumps(inspections))
    assembly.write_other_tables(folder, cohorts)
