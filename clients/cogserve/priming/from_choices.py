"""Whatever can be fitted is a demonstration too."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from cogserve.data.cells import as_text
from cogserve.data.choice_data import ChoiceData
from cogserve.data.choices import read_with
from cogserve.data.coded import variety
from cogserve.data.codes import Options
from cogserve.data.task_reader import TaskReader, reader_of
from cogserve.priming.steps import RecordedSteps, times_of
from cogserve.wording import some_of
from cogserve_api.arrays import GOES_ON, TERMINATED, Floats
from cogserve_api.features import SET_SIZE, STIMULUS, Words
from cogserve_api.options import OptionTable
from cogserve_api.v1.play_pb2 import Feature, TaskInfo
from cogserve_specs.base import InputError, TaskSpec
from cogserve_specs.data_spec import DataSpec


def read_as_played(
    path: Path, played: TaskSpec, task: TaskInfo, named: Mapping[str, str], encoding: str | None
) -> ChoiceData:
    """As a fit would, but with the task's own options and features."""
    features = [feature.name for feature in task.observation if feature.name not in (STIMULUS, SET_SIZE)]
    columns = {**({"observation": "+".join(features)} if features else {}), **named}
    spec = DataSpec.model_construct(data=str(path), task=played.kind, columns=columns, encoding=encoding)
    reader = reader_of(played.kind)(spec, played)
    if not set(task.actions) <= set(reader.labels):
        reader = TaskReader(spec)
        reader.labels = list(task.actions)
    try:
        return read_with(reader)
    except InputError as error:
        if "--" not in str(error):
            raise
        raise InputError(
            f"{error}. Here --columns is priming.columns; for other options, use the table that "
            "cogserve data --out writes with them"
        ) from None


def as_steps(data: ChoiceData, task: TaskInfo, options: OptionTable) -> RecordedSteps:
    """A session is an episode, unless the task ends one with each trial."""
    _check_fit(data, task)
    data = data.numbered([label for label in task.actions if label in data.labels], [])
    trials, offered, rows = data.trials, data.offered(), np.arange(len(data.trials))
    attributes = np.zeros((*offered.shape, len(task.attributes)))
    for place, feature in enumerate(task.attributes):
        attributes[:, :, place] = data.attributes[feature.name]
    sets = options.add_subsets(data.labels, offered, attributes)
    before = np.column_stack([np.empty((len(rows), 0)), *(_feature(data, each) for each in task.observation)])
    last = np.isin(rows + 1, data.session_starts()) | np.asarray(trials.get("ended", False))
    return RecordedSteps(
        player=data.person_numbers(),
        episode=last.cumsum() - last,
        before=before,
        before_set=sets,
        choice=offered.cumsum(axis=1)[rows, trials.action.to_numpy()] - 1,
        reward=data.shown_rewards() if task.withheld else trials.reward.to_numpy(),
        ending=np.where(last, TERMINATED, GOES_ON).astype(np.uint8),
        after=before[rows + ~last],
        after_set=sets[rows + ~last],
        after_known=~last,
        time=times_of(data.person_numbers()),
    )


def _check_fit(data: ChoiceData, task: TaskInfo) -> None:
    source = data.files[0]
    if strange := {data.labels[action] for action in data.trials.action.unique()} - set(task.actions):
        raise InputError(f"{source}: the task has no option {min(strange)}, but {some_of([*task.actions])}")
    lacking = [f"attribute.{each.name}" for each in task.attributes if each.name not in data.attributes]
    lacking += [each.name for each in task.observation if each.name not in (SET_SIZE, *data.observed())]
    if lacking:
        raise InputError(f"{source} has no {lacking[0]}; name its column in priming.columns")
    if not task.withheld and data.trials.reward.isna().any():
        raise InputError(f"{source}: some rewards were not shown, and this task always shows them")


def _feature(data: ChoiceData, feature: Feature) -> Floats:
    if (values := data.observed().get(feature.name)) is None:  # each set was all of a person's stimuli
        person = data.person_numbers()
        return variety(person, data.stimulus_numbers())[person].astype(np.float64)
    if not feature.text:
        return values.to_numpy(np.float64)
    words = values.astype("category").cat
    spelled = list(map(as_text, words.categories))
    known = Options.listed(feature.labels or spelled)
    if strange := [word for word in spelled if not known.label_of(word)]:
        raise InputError(
            f"{data.files[0]}: as {feature.name}, expected {known.expected}, found {strange[0]!r}"
        )
    return Words.of([known.label_of(word) or "" for word in spelled]).codes[words.codes]
