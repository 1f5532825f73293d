"""A strategy for the balls, found by playing every case greedily."""

from typing import Any

import numpy as np

from cogserve.playing.session import Session
from cogserve.playing.testing import tests


def inspect(session: Session, member: int) -> Any:
    """Each case's weighings with the scale's answers, and whether it was solved."""
    if getattr(session.job.task, "labelling_errors", 0):
        return None  # the same answers may then lead to different weighings, which is no tree
    task, options = session.environment.task, session.environment.options
    cases: list[dict[str, Any]] = [
        {"name": f"{case // 2 + 1} {('heavy', 'light')[case % 2]}", "path": []} for case in range(task.cases)
    ]
    for loop, _ in tests(session, np.array([member]), task.cases, "strategy"):
        while loop.playing:
            view, choices, feedback = loop.advance()[0]
            assert feedback.outcomes is not None
            chosen = options.chosen(view.option_set, choices)
            tilts = feedback.outcomes[:, list(task.outcomes).index("tilt")]
            for lane, row, tilt, reward in zip(view.members, chosen, tilts, feedback.reward, strict=True):
                cases[lane]["path"].append([options.labels[row], int(tilt)])
                cases[lane]["solved"] = bool(reward > 0)
    return {"cases": cases, "landmarks": {each.name: each.value * task.cases for each in task.landmarks}}
