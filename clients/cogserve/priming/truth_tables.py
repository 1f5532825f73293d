"""Teaching a truth table to the Boolean network."""

import numpy as np

from cogserve.playing.session import Session
from cogserve_api.arrays import to_message
from cogserve_api.v1.agent_pb2 import Examples
from cogserve_specs.agents.boolean_net import BooleanNetSpec
from cogserve_specs.tasks.boolean import BooleanSpec


def teach_truth_table(session: Session) -> None:
    task = session.job.task
    if isinstance(task, BooleanSpec) and isinstance(session.job.agent, BooleanNetSpec):
        table = task.truth_table()
        inputs, targets = (to_message(np.array(rows, np.int8)) for rows in (table.patterns, table.targets))
        session.agents.teach(np.arange(session.job.size), examples=Examples(inputs=inputs, targets=targets))
