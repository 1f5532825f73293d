"""A model's likelihood of recorded choices, as its service computes it."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from cogserve.data.choice_data import ChoiceData
from cogserve.data.similarities import with_tables_read
from cogserve.transport.cohorts import OpenCohort
from cogserve.transport.connections import Connection
from cogserve_api.arrays import MESSAGE_BYTES, Floats, Ints, pack
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_api.v1.scoring_pb2 import CreateScorerRequest, ScoreRequest, TraceRequest
from cogserve_api.v1.scoring_pb2_grpc import ScoringServiceStub
from cogserve_specs.agents.fittable import MOST_WORK
from cogserve_specs.base import AgentSpec, InputError

_WORK_PER_CALL = 1e9
_REPLAYS_PER_CALL = 50_000
_NUMBERS_PER_CALL = 2_000_000


class Likelihood(OpenCohort):
    """Each participant's sessions are uploaded once, and then scored under any parameters."""

    def __init__(
        self,
        connection: Connection,
        agent: AgentSpec,
        task: TaskInfo,
        data: ChoiceData,
        key: int = 0,
        draws: int = 0,
    ) -> None:
        super().__init__(connection, None)
        self.stub = connection.stub(ScoringServiceStub)
        starts = data.session_starts()
        lengths, person = np.diff(starts), data.person_numbers()[starts[:-1]]
        self._sessions = np.bincount(person)
        self._first_session = np.cumsum(self._sessions) - self._sessions
        self._lengths = lengths
        self._session_work = agent.scoring_work(lengths.astype(float), len(data.labels), draws)
        self._work, self._trials = np.bincount(person, self._session_work), np.bincount(person, lengths)
        request = CreateScorerRequest(
            cohort=self.id,
            spec=with_tables_read(agent, task).to_wire(),
            task=task,
            lengths=pack(lengths, np.int32),
            actions=pack(data.trials.action, np.int32),
            rewards=pack(data.shown_rewards(), np.float64),
            observation=pack(data.observation_codes(), np.float64),
            attributes=pack(np.dstack([*data.attributes.values()]), np.float64) if data.attributes else b"",
            endings=pack(data.trials.get("ended", []), np.uint8),
            open=b"" if data.open is None else pack(data.open, np.uint8),
            forgone=b"" if data.forgone is None else pack(data.forgone, np.float64),
            key=key,
            draws=draws,
        )
        if request.ByteSize() > MESSAGE_BYTES or self._work.max() + _WORK_PER_CALL > MOST_WORK:
            raise InputError(
                f"sessions of up to {lengths.max():,} trials are too much to fit {agent.kind} to"
            )
        self.stub.CreateScorer(request)

    def nll(self, person: Ints, parameters: Mapping[str, Floats]) -> Floats:
        """For each row, minus the log-likelihood of that person's choices under that row's parameters."""
        total = np.empty(len(person))
        for rows, firsts, scores in self._score(person, parameters, by_trial=False):
            total[rows] = -np.add.reduceat(scores, firsts)
        return total

    def by_trial(self, person: Ints, parameters: Mapping[str, Floats]) -> Floats:
        """Likewise, the log-probability of every choice, row after row."""
        return np.concatenate([scores for _, _, scores in self._score(person, parameters, by_trial=True)])

    def _score(
        self, person: Ints, parameters: Mapping[str, Floats], by_trial: bool
    ) -> Iterator[tuple[Ints, Ints, Floats]]:
        """For each call: its rows, where each one's sessions begin among them all, and its answer."""
        load = np.maximum(self._work[person] / _WORK_PER_CALL, self._sessions[person] / _REPLAYS_PER_CALL)
        if by_trial:
            load = np.maximum(load, self._trials[person] / _NUMBERS_PER_CALL)
        for rows in _batches(load) if len(person) else ():
            counts = self._sessions[person[rows]]
            firsts, row = np.cumsum(counts) - counts, np.repeat(rows, counts)
            session = self._first_session[person[row]] + np.arange(len(row)) - np.repeat(firsts, counts)
            request = ScoreRequest(
                cohort=self.id,
                histories=pack(session, np.int32),
                parameters={name: pack(values[row], np.float64) for name, values in parameters.items()},
                by_trial=by_trial,
            )
            yield rows, firsts, np.frombuffer(self.stub.Score(request).log_probabilities)

    def traces(self, names: Sequence[str], draws: Floats) -> Iterator[list[tuple[str, Floats]]]:
        """Named values for all trials in order, some at a time, as means over draws of the parameters.

        `draws` is by draw, session and parameter.
        """
        count = 1
        for sessions in _batches(self._session_work / _WORK_PER_CALL):
            first = 0
            while left := self._lengths[sessions].sum() - first:
                request = TraceRequest(cohort=self.id, histories=pack(sessions, np.int32), first=first)
                request.count, total = min(count, left), np.zeros(())
                for draw in draws[:, sessions]:
                    request.parameters.update(
                        zip(names, (pack(each, np.float64) for each in draw.T), strict=True)
                    )
                    regressors = self.stub.Trace(request).regressors
                    total = total + [np.frombuffer(each.values) for each in regressors]
                yield list(zip((each.name for each in regressors), total / len(draws), strict=True))
                first, count = first + request.count, max(1, _NUMBERS_PER_CALL // len(regressors))


def _batches(load: Floats) -> list[Ints]:
    """Runs of rows whose loads come to about 1."""
    return np.split(np.arange(len(load)), np.flatnonzero(np.diff(np.cumsum(load) // 1)) + 1)
