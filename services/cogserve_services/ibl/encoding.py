"""How an observation and an option become the key and the features that memory holds."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import LARGEST_NUMBER, Floats, Ints, Keys
from cogserve_api.errors import require
from cogserve_api.options import OptionTable, as_number, digest
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_services.ibl.parameters import LINEAR, QUADRATIC, SIMILARITY_KINDS, Similarities
from cogserve_services.interfaces import Situation, Transitions
from cogserve_services.numerics.compiled import kernel, lean_kernel
from cogserve_services.streams import scramble
from cogserve_specs.agents.ibl import Instance, Similarity


class Options(NamedTuple):
    """An `OptionTable` as compiled code reads it."""

    first: Ints
    size: Ints
    action: Ints
    label_key: Keys
    attributes: Floats
    partial: Ints  # for each feature of the observation, then of the option: its column in memory, or -1


class Encoding:
    def __init__(self, task: TaskInfo, partial: Collection[str]) -> None:
        """The features named in `partial` may match partially, and the others must match exactly."""
        self.task, self.features = task, [*task.observation, *task.attributes]
        self.names, self.observed = [feature.name for feature in self.features], len(task.observation)
        self.partial_names = [name for name in self.names if name in partial]
        column_of = {name: column for column, name in enumerate(self.partial_names)}
        self.partial = np.array([column_of.get(name, -1) for name in self.names], np.int64)

    def read_similarities(self, rules: Mapping[str, Similarity]) -> Similarities:
        for name in rules:
            require(
                name in self.names, f"similarity.{name}: the attributes are {', '.join(self.names) or 'none'}"
            )
        columns = []
        for feature in (feature for feature in self.features if feature.name in self.partial_names):
            rule, field = rules[feature.name], f"similarity.{feature.name}"
            kind = SIMILARITY_KINDS.index(rule.kind)
            low = feature.low if rule.min is None else rule.min
            high = feature.high if rule.max is None else rule.max
            require(
                rule.kind == "equality" or not feature.text,
                f"{field}: text can only have the kind 'equality'",
            )
            require(low < high or kind not in (LINEAR, QUADRATIC), f"{field}: give its 'min' and 'max'")
            columns.append((kind, rule.weight, low, high))
        kinds, *numbers = np.array(columns, np.float64).reshape(-1, 4).T.copy()
        return Similarities(kinds.astype(np.int64), *numbers)

    def options(self, table: OptionTable) -> Options:
        return Options(
            table.first, table.count, table.action, table.label_key, table.attributes, self.partial
        )

    def chosen(self, table: OptionTable, transitions: Transitions) -> tuple[Keys, Floats]:
        """The key and features of each chosen option."""
        observation, width = transitions.before.observation, len(self.partial_names)
        return encode_all(self.options(table), observation, transitions.option, width)

    def offered(self, table: OptionTable, situation: Situation) -> tuple[Keys, Floats]:
        """The key and features of each option in one situation."""
        rows = table.first[situation.option_set[0]] + np.arange(table.count[situation.option_set[0]])
        observation = situation.observation[:1].repeat(len(rows), axis=0)
        return encode_all(self.options(table), observation, rows, len(self.partial_names))

    def encode_priors(self, priors: Sequence[Instance]) -> tuple[Keys, Floats]:
        actions = set(self.task.actions if self.task.max_steps else ())  # a live agent may meet more
        known = not actions or all(prior.option in actions for prior in priors)
        require(known, f"instances.option: the options are {', '.join(self.task.actions[:20])}")
        return self.encode_named([(prior.option or "", prior.attributes) for prior in priors], "instances")

    def encode_named(
        self, described: Sequence[tuple[str, Mapping[str, float | str]]], field: str
    ) -> tuple[Keys, Floats]:
        """The keys and features of options given by label and by named values."""
        for label, values in described:
            require(
                values.keys() == set(self.names),
                f"{field}.attributes: give {', '.join(self.names) or 'none'}",
            )
            require(label or len(self.names) > self.observed, f"{field}.option: give the option's label")
            require(
                all(isinstance(value, float | int | str) for value in values.values()),
                f"{field}.attributes: give numbers or text",
            )
        table = np.array(
            [[as_number(values[name]) for name in self.names] for _, values in described], np.float64
        )
        table = table.reshape(len(described), len(self.names))
        require((np.abs(table) <= LARGEST_NUMBER).all(), f"{field}.attributes: every number must be finite")
        labels = np.array([digest(label.encode()) for label, _ in described], np.uint64)
        rows = np.arange(len(described))
        options = Options(rows, rows, rows, labels, table[:, self.observed :].copy(), self.partial)
        return encode_all(options, table[:, : self.observed].copy(), rows, len(self.partial_names))


@lean_kernel
def encode(options: Options, observation: Floats, option: int, features: Floats) -> np.uint64:
    """The option's key in this situation. Its features are written to `features`."""
    attributes = options.attributes[option]
    key = np.uint64(0) if len(attributes) else options.label_key[option]
    for place in range(len(options.partial)):
        value = observation[place] if place < len(observation) else attributes[place - len(observation)]
        if options.partial[place] >= 0:
            features[options.partial[place]] = value
        else:  # adding 0.0 makes one key of 0.0 and -0.0
            key = scramble(key + np.uint64(place + 1)) ^ np.float64(value + 0.0).view(np.uint64)
    return key


@kernel
def encode_all(options: Options, observation: Floats, option: Ints, width: int) -> tuple[Keys, Floats]:
    keys, features = np.empty(len(option), np.uint64), np.empty((len(option), width))
    for row in range(len(option)):
        keys[row] = encode(options, observation[row], option[row], features[row])
    return keys, features
