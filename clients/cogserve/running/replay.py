"""One participant on its own. Runs repeat bit for bit, so playing it again rebuilds its agent."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from cogserve.playing.inputs import file_hashes, hash_files
from cogserve.playing.plan import PlayJob, whole_jobs
from cogserve.playing.session import Session, open_session
from cogserve.priming.lessons import prime
from cogserve.running.progression import Progression
from cogserve.storage.results import Results
from cogserve.transport.cohorts import Agents
from cogserve.transport.connections import Services
from cogserve_api.options import digest
from cogserve_specs.base import InputError, named_files
from cogserve_specs.experiment import Experiment
from cogserve_specs.files import load
from cogserve_specs.frames import without_folders
from cogserve_specs.kinds import TASKS


def lone_job(experiment: Experiment, name: str | None, seed: int | None) -> PlayJob:
    """For a live agent. The seed keys it, or else its name and the spec's seed, or else chance."""
    if len(experiment.conditions) > 1:
        raise InputError("a live agent needs a spec with one agent and no sweep")
    if seed is None and not name and "seed" not in experiment.model_fields_set:
        seed = secrets.randbits(63)
    if seed is not None:
        experiment = experiment.model_copy(update={"seed": seed})
    job = whole_jobs(experiment.model_copy(update={"participants": 1}))[0].part(slice(1))
    return replace(job, keys=job.keys ^ np.uint64(digest(name.encode()))) if seed is None and name else job


def fingerprint_of(job: PlayJob) -> str:
    """Of all that priming depends on. Defaults are left out, so that new fields do not change it."""
    specs = [
        [spec.kind, spec.model_dump(mode="json", exclude_defaults=True)] for spec in (job.task, job.agent)
    ]
    specs = without_folders(specs)
    own = {name: values.tolist() for name, values in job.parameters.items()}
    files = list(hash_files(named_files(job.agent)).values())
    return f"primed {digest(json.dumps([specs, job.keys.tolist(), own, files], sort_keys=True).encode()):x}"


def task_spec_of(job: PlayJob) -> str:
    """For an agent to list its options by. A plug-in's task may be missing on the agent's server."""
    return job.task.to_wire() if job.task.kind in TASKS.built_in and job.task.service == "environment" else ""


@contextmanager
def primed(job: PlayJob, services: Services) -> Iterator[Agents]:
    """The job's agents as they are before their first trial."""
    with open_session(job, services) as session:
        list(prime(session))
        yield session.agents


@contextmanager
def replayed(
    folder: Path, condition: int, participant: int, choices: int | None = None, address: str | None = None
) -> Iterator[Session]:
    if not isinstance(results := Results(folder), Results):
        raise InputError(f"{folder} holds the results of something other than a run")
    experiment = load(results.manifest["given"], Experiment)
    if file_hashes(experiment) != results.manifest["files"]:
        raise InputError(f"the input files of the run in {folder} have changed since")
    job = _participant(experiment, condition, participant)
    with open_session(job, Services.only(job.agent.service, address)) as session:
        progression = Progression(session, None)
        made = sum(1 for _ in islice(progression.steps(), choices))
        if choices is not None and not 0 < choices == made:
            raise InputError(
                "choices: must be at least 1, and no more than the participant made while learning"
            )
        wanted = [("condition", "=", condition), ("participant", "=", participant)]
        stored = pd.read_parquet(results.folder / "participants.parquet", filters=wanted)["return"].tolist()
        if progression.returns != stored[: len(progression.returns)]:
            raise InputError(f"this machine or install does not repeat the run in {folder} exactly")
        yield session


def _participant(experiment: Experiment, condition: int, participant: int) -> PlayJob:
    for job in whole_jobs(experiment):
        if len(member := np.flatnonzero((job.condition == condition) & (job.participant == participant))):
            return job.part(member)
    sizes = f"{len(experiment.conditions)} conditions of {experiment.participants} participants"
    raise InputError(
        f"there is no participant {participant} in condition {condition}: the run had {sizes}, from 1"
    )
