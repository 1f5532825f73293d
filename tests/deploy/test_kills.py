import pytest

from tests.chaos import Rig


@pytest.mark.parametrize(
    ("kind", "in_live_use", "in_a_run"),
    [
        ("ibl", ["between commit and reply", "redis"], ["environment", "client"]),
        ("sarsa_cc", ["service"], ["service", "redis"]),
        ("dqn", ["redis"], ["service"]),
        ("boolean_net", ["between commit and reply"], ["client"]),
    ],
)
def test_kills_leave_results_as_they_are_undisturbed(kind, in_live_use, in_a_run, tmp_path):
    with Rig(kind, tmp_path) as rig:
        rig.disturb_live_agent(in_live_use, seed=1)
        rig.disturb_run(in_a_run, seed=1)
