"""`cogserve check`. It stays quick by importing the heavy libraries only for a spec that names files."""

from pathlib import Path

from cogserve.playing.inputs import notes_on
from cogserve.wording import counted
from cogserve_specs.experiment import Experiment
from cogserve_specs.files import content_of, load
from cogserve_specs.recording import RecordingSpec, is_recording


def check(path: Path) -> str:
    """A sentence on what a valid spec of any sort is. An invalid one raises `InputError`."""
    keys = content_of(path).keys()
    if keys & {"data", "models"}:
        from cogserve_specs.fit import Fit, Recovery

        study, spec = (
            ("a fit", load(path, Fit)) if "data" in keys else ("a recovery study", load(path, Recovery))
        )
        return f"{path} is valid: {study} of {', '.join(model.title for model in spec.models)}."
    if is_recording(keys):
        recording = load(path, RecordingSpec)
        count = len(recording.cells)
        played = recording.task.kind if count == 1 else f"{recording.task.kind}, in {count} conditions"
        return f"{path} is valid for recording people on {played}; to be run, it would need an agent."
    experiment = load(path, Experiment)
    count, agents = len(experiment.conditions), ", ".join(experiment.players)
    size = f"{counted(count, 'condition')} of {experiment.participants:,} participants"
    return " ".join(
        [f"{path} is valid: {agents} on {experiment.task.kind}, {size}.", *_read_tasks(experiment)]
    )


def _read_tasks(experiment: Experiment) -> list[str]:
    """Check the files that the spec names, and say how they were understood."""
    if not experiment.files():
        return notes_on(condition.task for condition in experiment.conditions)
    from cogserve.playing.plan import check_length, whole_jobs
    from cogserve.priming.teaching import notes_on_demonstrations
    from cogserve.transport.connections import Services

    jobs = whole_jobs(experiment)  # reads the task's files
    check_length(jobs, [job.task.extent() for job in jobs])
    return notes_on(job.task for job in jobs) + notes_on_demonstrations(jobs, Services({}))
