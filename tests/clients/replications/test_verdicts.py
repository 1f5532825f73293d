import math

import pytest

from cogserve.replications.verdicts import LEARNING_OFF, Claim, Control


@pytest.mark.parametrize(
    ("ours", "control", "proposal", "verdict"),
    [
        (5, 0, False, "reproduced"),
        (5, math.nan, False, "reproduced"),
        (5, 6, False, "no evidence"),
        (9, 6, False, "differs"),
        (math.nan, 0, False, "differs"),
        (5, 0, True, "holds"),
        (5, 4, True, "no evidence"),
        (9, 0, True, "fails"),
    ],
)
def test_a_pass_counts_only_where_the_control_does_not_pass(ours, control, proposal, verdict):
    row = Claim("a claim", 5, (4, 6), proposal).given(ours, control=Control(LEARNING_OFF, control)).row()
    assert (row["verdict"], row["control_passes"]) == (verdict, 4 <= control <= 6)


def test_hindsight_and_fitting_are_marked_wherever_the_verdict_is_shown():
    finding = Claim("a claim", 5, (4, 6), hindsight=True, fitted="the rate").given(5, control=None)
    assert finding.row()["tolerance_written_after_the_run"] and finding.row()["fitted"] == "the rate"
    assert str(finding).endswith("(tolerance written after the run; fitted: the rate)")
