"""What agents are taught before they play."""

from collections.abc import Callable, Iterator

from cogserve.playing.session import Session
from cogserve.priming.task_model import teach_model
from cogserve.priming.teaching import show_demonstrations
from cogserve.priming.truth_tables import teach_truth_table
from cogserve_api.arrays import AnyArray

LESSONS: tuple[Callable[[Session], None], ...] = (show_demonstrations, teach_truth_table)
"""Each teaches the session's agents, if their spec asks for it."""


def prime(session: Session) -> Iterator[dict[str, AnyArray]]:
    """Teach the agents and let them train. Yields the rows of their learning curves."""
    yield from teach_model(session)  # first, since an agent that looks ahead reads demonstrations by it
    for lesson in LESSONS:
        lesson(session)
    yield from session.agents.train_to_the_end()
