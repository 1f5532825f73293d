import pytest

from tests.chaos import LIVE_VICTIMS, RUN_VICTIMS, Rig
from tests.examples import LEARNERS


@pytest.mark.parametrize("seed", range(len(LEARNERS)), ids=LEARNERS)
def test_kills_leave_results_as_they_are_undisturbed(seed, tmp_path):
    """Each learner meets some kinds of kill, and between them they meet all."""
    with Rig(LEARNERS[seed], tmp_path) as rig:
        rig.disturb_live_agent([LIVE_VICTIMS[-1], LIVE_VICTIMS[seed % 2]], seed)
        rig.disturb_run([RUN_VICTIMS[0], RUN_VICTIMS[1 + (seed + 1) % 3]], seed)
