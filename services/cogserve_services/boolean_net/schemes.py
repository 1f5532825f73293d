"""Learning a truth table: the paper's emergence of mental schemes."""

import numpy as np

from cogserve_api.arrays import AnyArray, Floats, Ints, Keys
from cogserve_api.errors import InvalidArgument, ResourceExhausted, require
from cogserve_api.v1.play_pb2 import Feature
from cogserve_services.boolean_net.energy import Examples
from cogserve_services.boolean_net.network import ONE, pack_bits, slowest_orbit
from cogserve_services.boolean_net.networks import BEST, NetworkLearner, settled
from cogserve_services.boolean_net.search import TRACED, begin, search, traced_search
from cogserve_services.interfaces import Cohort, Situation, State, Transitions
from cogserve_specs.agents.boolean_net import BooleanNetSpec
from cogserve_specs.tasks.boolean import ASKED, MOST_CASES

_PATTERN, _WANTED, _SCORED = range(3)
_MOST_EXAMPLES_IN_ALL = 10_000_000
_WORK_PER_CALL, _WORK_PER_TRIAL = 10**10, 10**8  # neuron updates, were every orbit as long as is allowed
_TRACE_ROWS_PER_CALL = 100_000


class SchemeLearner(NetworkLearner):
    """It answers with the best network that its search has met."""

    measures = ("learned", "best_energy", "perturbations", "transient", "period")
    acting = BEST

    def __init__(self, spec: BooleanNetSpec, cohort: Cohort) -> None:
        features = cohort.task.observation
        bits = [feature for feature in features if feature.name != ASKED]
        binary = all(not each.text and not each.continuous and each.high <= 1 for each in bits)
        require(bits and binary, "task.observation: boolean_net observes only bits")
        self.is_input = np.array([feature.name != ASKED for feature in features])
        outputs = 1 + max([0, *(int(feature.high) for feature in features if feature.name == ASKED)])
        if shortage := spec.shortage(len(bits), outputs):
            raise InvalidArgument(f"task: {shortage}")
        names = [f"y{place + 1}" for place in range(outputs)] if outputs > 1 else ["y"]
        self.allocate(spec, cohort, spec.size_for_table(), [each.name for each in bits], names)
        self.first_output = len(self.names) - outputs
        self.true = int(list(cohort.task.actions) != ["1", "0"])  # the action that a firing output means
        self.per_trial = spec.perturbations_per_trial
        self.table = np.zeros((cohort.size, 3, 0), np.uint64)
        self.rows = np.zeros(cohort.size, np.int64)
        self.untrained = np.zeros(cohort.size, np.bool_)

    def study(self, members: Ints, inputs: AnyArray, targets: AnyArray) -> None:
        """Values are 1 or 0, and a target is -1 where either will do. They replace any earlier table."""
        rows = len(inputs) if inputs.ndim else 0
        require(0 < rows <= MOST_CASES, f"examples.inputs: give 1 to {MOST_CASES:,} rows")
        for name, values, columns, allowed in (
            ("inputs", inputs, self.rules.inputs, (0, 1)),
            ("targets", targets, self.rules.outputs, (-1, 0, 1)),
        ):
            require(values.shape == (rows, columns), f"examples.{name}: must be {rows} x {columns}")
            require(np.isin(values, allowed).all(), f"examples.{name}: each must be one of {allowed}")
        shift = np.uint64(self.first_output)
        patterns, on, off = pack_bits(inputs == 1), pack_bits(targets == 1), pack_bits(targets == 0)
        for output in range(self.rules.outputs):
            clash = np.intersect1d(patterns[targets[:, output] == 1], patterns[targets[:, output] == 0])
            require(not len(clash), "examples.targets: rows with the same inputs contradict each other")
        self._make_room(rows)
        self.table[members] = 0
        self.table[members, :, :rows] = patterns, on << shift, (on | off) << shift
        self.rows[members], self.untrained[members] = rows, True
        for member in members:
            begin(self.searcher(member), self.examples(member), self.rules, self.schedule)

    def train(self) -> tuple[bool, State]:
        trace = np.empty((_TRACE_ROWS_PER_CALL, len(TRACED)))
        owners = np.empty(_TRACE_ROWS_PER_CALL, np.int64)
        work, filled = _WORK_PER_CALL, 0
        for member in np.flatnonzero(self.untrained).tolist():
            if work < self._cost(member) or filled > len(trace) - 2:
                break
            at, searcher, examples = self.progress[member], self.searcher(member), self.examples(member)
            before, count = int(at["tried"]), work // self._cost(member)
            rows = traced_search(searcher, examples, self.rules, self.schedule, count, trace[filled:])
            owners[filled : filled + rows], filled = member, filled + rows
            work -= (int(at["tried"]) - before) * self._cost(member)
            learned = self.schedule.stop_when_learned and at["best_energy"] == 0
            self.untrained[member] = at["tried"] < self.schedule.budget and not learned
        curves: State = {"member": owners[:filled], **dict(zip(TRACED, trace[:filled].T, strict=True))}
        curves["iteration"] = curves["iteration"].astype(np.int64)
        curves["temperature"][np.isinf(curves["temperature"])] = np.nan  # haphazard trials have none
        return not self.untrained.any(), curves if filled else {}

    def choose(self, members: Ints, situation: Situation) -> Ints:
        patterns, output = self._question(situation)
        states = settled(self.networks, BEST, members, self.rules.inputs, patterns, self.path)
        action = np.where(states >> output.astype(np.uint64) & ONE, self.true, 1 - self.true)
        position = self.positions(situation.option_set, 2)[np.arange(len(members)), action]
        return np.asarray(position.clip(min=0))  # where that answer is closed, the other is the only one

    def evaluate(self, members: Ints, situation: Situation, streams: Keys) -> Ints:
        return self.choose(members, situation)

    def learn(self, members: Ints, transitions: Transitions) -> None:
        """A positive reward says that the answer was right. An answer that is news joins the table."""
        patterns, output = self._question(transitions.before)
        scored = ONE << output.astype(np.uint64)
        wanted = scored * ((self.options.action[transitions.option] == self.true) == (transitions.reward > 0))
        places = np.array(list(map(self._place, members, patterns, scored)))
        self._make_room(int(places.max()) + 1)
        old = self.table[members, :, places]
        news = (old[:, _SCORED] & scored == 0) | (old[:, _WANTED] & scored != wanted)
        merged = [patterns, old[:, _WANTED] & ~scored | wanted, old[:, _SCORED] | scored]
        self.table[members, :, places] = np.column_stack(merged)
        self.rows[members] = np.maximum(self.rows[members], places + 1)
        for member in members[news]:
            begin(self.searcher(member), self.examples(member), self.rules, self.schedule)
        at = self.progress[members]
        for member in members[(at["best_energy"] > 0) & (at["tried"] < self.schedule.budget)]:
            count = min(self.per_trial, 1 + _WORK_PER_TRIAL // self._cost(member))
            search(self.searcher(member), self.examples(member), self.rules, self.schedule, count)

    def takes(self, feature: Feature, value: float | str) -> bool:
        return value in (range(self.rules.outputs) if feature.name == ASKED else (-1, 0, 1))

    def measure(self, members: Ints) -> Floats:
        at, taught = self.progress[members], self.rows[members] > 0
        orbits = [
            slowest_orbit(self.network(member, BEST), self.rules.inputs, self.examples(member)[0], self.path)
            for member in members
        ]
        known = np.column_stack([at["best_energy"], at["tried"], np.reshape(orbits, (-1, 2))])
        return np.column_stack([taught & (at["best_energy"] == 0), np.where(taught[:, None], known, np.nan)])

    def examples(self, member: int) -> Examples:
        table, rows = self.table[member], self.rows[member]
        return Examples(table[_PATTERN, :rows], table[_WANTED, :rows], table[_SCORED, :rows], 1.0)

    def state(self) -> State:
        return super().state() | {"table": self.table, "rows": self.rows, "untrained": self.untrained}

    def restore(self, saved: State) -> None:
        require("table" in saved and saved["table"].ndim == 3, "snapshot: its truth table is damaged")
        self._make_room(saved["table"].shape[2])
        super().restore(saved)
        in_range = (self.untrained <= self.rows) & (self.rows <= self.table.shape[2])
        require(in_range.all(), "snapshot: its truth table is damaged")

    def _question(self, situation: Situation) -> tuple[Keys, Ints]:
        """The starting state, and the output neuron that is asked for."""
        asked = situation.observation[:, ~self.is_input].sum(axis=1).clip(0, self.rules.outputs - 1)
        patterns = pack_bits(situation.observation[:, self.is_input] > 0)
        return patterns, self.first_output + asked.astype(np.int64)

    def _place(self, member: int, pattern: np.uint64, output: np.uint64) -> int:
        """The row that has this answer, or else the next free one."""
        examples = self.examples(member)
        found = np.flatnonzero((examples.patterns == pattern) & (examples.scored & output != 0))
        return int(found[0] if len(found) else self.rows[member])

    def _make_room(self, rows: int) -> None:
        most = min(MOST_CASES, _MOST_EXAMPLES_IN_ALL // len(self.rows))
        if rows > most:
            raise ResourceExhausted(f"examples: each member of this cohort can hold {most:,}")
        if rows > self.table.shape[2]:
            self.table = np.pad(self.table, ((0, 0), (0, 0), (0, rows - self.table.shape[2])))

    def _cost(self, member: int) -> int:
        return int(self.rows[member]) * len(self.names) * len(self.path)
