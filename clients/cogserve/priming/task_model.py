"""Relaying a task's model of itself to agents that look ahead or pre-train on it."""

from collections.abc import Iterator

import numpy as np

from cogserve.playing.session import Session
from cogserve.transport.cohorts import Environment
from cogserve_api.arrays import AnyArray
from cogserve_api.v1.environment_pb2 import EnumerateRequest, SuccessorsRequest
from cogserve_api.v1.model_pb2 import PairPage
from cogserve_specs.agents.sarsa_cc import SarsaCcSpec
from cogserve_specs.base import Trait


def teach_model(session: Session) -> Iterator[dict[str, AnyArray]]:
    """Yields the rows of the pre-training's learning curves."""
    spec, environment, everyone = session.job.agent, session.environment, np.arange(session.job.size)
    if not isinstance(spec, SarsaCcSpec) or Trait.MODEL not in session.job.task.provides():
        return
    first, total = 0, int(spec.wants_model())
    while first < total:
        page = environment.stub.Successors(SuccessorsRequest(cohort=environment.id, first=first)).states
        session.agents.teach(everyone, states=page)
        first, total = first + len(page.reward) // 8, page.total
    for pairs, ends_batch in _batched_pairs(environment, spec.pretraining.batch) if spec.pretraining else ():
        session.agents.teach(everyone, pairs=pairs)
        if ends_batch:
            yield from session.agents.train_to_the_end()


def _batched_pairs(environment: Environment, batch: int) -> Iterator[tuple[PairPage, bool]]:
    """The task's pages, cut wherever a batch ends."""
    request, room = EnumerateRequest(cohort=environment.id), batch
    while True:
        reply = environment.stub.Enumerate(request)
        first, rows = 0, len(reply.pairs.complexity) // 8
        while first < rows:
            end = min(first + room, rows)
            room = (room - (end - first)) or batch
            yield (
                _cut(reply.pairs, rows, first, end),
                room == batch or (end == rows and not reply.next_page_token),
            )
            first = end
        if not reply.next_page_token:
            return
        request.page_token = reply.next_page_token


def _cut(page: PairPage, rows: int, first: int, end: int) -> PairPage:
    fields = {field.name: data for field, data in page.ListFields()}
    return PairPage(
        **{name: data[len(data) // rows * first : len(data) // rows * end] for name, data in fields.items()}
    )
