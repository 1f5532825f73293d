"""The simplicity bias, the paper's Eq. 2: Q penalised = Q initial - penalty x complexity."""

from copy import deepcopy

import numpy as np

from cogserve_api.arrays import Floats, Keys, unpack_numbers
from cogserve_api.errors import require
from cogserve_api.v1.model_pb2 import PairPage
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_services.interfaces import State
from cogserve_services.sarsa_cc import cascade
from cogserve_services.sarsa_cc.coding import Coding
from cogserve_services.sarsa_cc.network import Networks, Singles, predict
from cogserve_services.sarsa_cc.values import Minds
from cogserve_specs.agents.sarsa_cc import PretrainingSpec


class Pretraining:
    """One batch of state-action pairs at a time, which the members learn in turn."""

    def __init__(self, spec: PretrainingSpec, networks: Networks) -> None:
        self.spec, self._recipe = spec, cascade.recipe_of(spec)
        self._initial = deepcopy(networks)
        self.patterns: Singles = np.zeros((0, networks.output.shape[1] - 1), np.float32)
        self.complexity: Floats = np.zeros(0)
        self.finished, self.turn = np.zeros((2, 1), np.int64)  # batches so far, and the member to train next
        self.recruits = np.zeros_like(networks.recruits)

    def add(self, page: PairPage, task: TaskInfo, coding: Coding) -> None:
        require(task.attributes, "pairs: this task's options have no attributes")
        complexity = unpack_numbers(page.complexity, "pairs.complexity")
        rows = len(complexity)
        fits = len(self.complexity) + rows <= self.spec.batch and not self.turn[0]
        require(
            fits, f"pairs: a batch holds {self.spec.batch:,}, and must be trained to the end before the next"
        )
        observation = unpack_numbers(page.observation, "pairs.observation", rows, len(task.observation))
        attributes = unpack_numbers(page.attributes, "pairs.attributes", rows, len(task.attributes))
        patterns = np.hstack([coding.observations(observation)[0], coding.attributes(attributes)[0]])
        self.patterns = np.concatenate([self.patterns, patterns])
        self.complexity = np.concatenate([self.complexity, complexity])

    def train_next(self, minds: Minds, streams: Keys) -> State:
        """Train one member, whose network has room to recruit. Returns its row of the learning curves."""
        batch, member, networks = int(self.finished[0]), int(self.turn[0]), minds.networks
        span = minds.parameters.span[member]
        penalised = predict(self._initial, member, self.patterns) - self.spec.penalty * self.complexity / span
        targets = penalised.clip(-0.5, 0.5).astype(np.float32)
        before = networks.recruits[member]
        allowed = max(
            min(self.spec.recruits_per_batch, self.spec.max_recruits - int(self.recruits[member])), 0
        )
        cascade.train(networks, member, self.patterns, targets, self._recipe, allowed, streams)
        self.recruits[member] += networks.recruits[member] - before
        error = span * np.sqrt(np.mean((predict(networks, member, self.patterns) - targets) ** 2))

        self.turn[0] = (member + 1) % len(self.recruits)
        if not self.turn[0]:
            self.finished += 1
            self.patterns, self.complexity = self.patterns[:0].copy(), self.complexity[:0].copy()
        row = {"member": member, "iteration": batch + 1, "recruits": self.recruits[member], "error": error}
        return {name: np.array([value]) for name, value in row.items()}

    def state(self) -> State:
        own = ("patterns", "complexity", "finished", "turn", "recruits")
        return {"initial": self._initial.output, **{name: getattr(self, name) for name in own}}
