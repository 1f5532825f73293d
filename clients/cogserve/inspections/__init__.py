"""A look inside a learner at the end of a run, for the report.

The module named for an agent's kind or a task's, if there is one, has two functions, as `demonstrations` has.
`inspect(session, member)` asks the services and returns what JSON can hold, or None. `draw(found)` turns that
into report blocks. An agent's may also have `verdict(participants)`: a sentence on one condition, or None.
"""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np

from cogserve.running.session import Session

CONDITIONS_INSPECTED = 4


def inspector(kind: str) -> ModuleType | None:
    name = f"{__name__}.{kind}"
    return import_module(name) if kind.isidentifier() and find_spec(name) else None


def inspect(session: Session) -> list[dict[str, Any]]:
    job = session.job
    members = np.flatnonzero((job.participant == 1) & (job.condition <= CONDITIONS_INSPECTED)).tolist()
    return [
        {"condition": int(job.condition[member]), "kind": kind, "found": found}
        for member in members
        for kind in (job.task.kind, job.agent.kind, "demonstrations")
        if (module := inspector(kind)) and (found := module.inspect(session, member)) is not None
    ]
