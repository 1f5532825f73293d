import pytest

import cogserve
from cogserve_specs.base import InputError
from cogserve_specs.experiment import Experiment, OneTask
from cogserve_specs.files import load


def table_of(**task):
    return load({"task": {"kind": "boolean", **task}}, OneTask).task.truth_table()


@pytest.mark.parametrize(
    ("task", "answers"),
    [
        ({}, "0110"),
        ({"function": "AND"}, "0001"),
        ({"function": "or"}, "0111"),
        ({"function": "nand"}, "1110"),
        ({"function": "nor"}, "1000"),
        ({"function": "parity"}, "01101001"),
        ({"function": "majority"}, "00010111"),
        ({"function": "majority", "inputs": 4}, "0000000100010111"),
        ({"table": [[-1, 1], [1, -1], [1, -1]]}, "10"),
    ],
)
def test_functions_have_their_truth_tables(task, answers):
    assert "".join(str(target) for (target,) in table_of(**task).targets) == answers


def test_an_epoch_asks_every_answer_once_and_pays_for_the_right_one():
    task = {"kind": "boolean", "function": ["and", "or"]}
    trials = cogserve.run({"participants": 4, "epochs": 3, "task": task, "agent": {"kind": "random"}}).trials
    answer = (trials.x1 * trials.x2).where(trials.asked == 0, (trials.x3 + trials.x4).clip(upper=1))
    assert (trials.reward == 2 * (trials.choice.astype(int) == answer) - 1).all()
    cases = trials[["x1", "x2", "x3", "x4", "asked"]].astype(str).sum(axis=1).to_numpy().reshape(12, 8)
    assert all(len(set(epoch)) == 8 for epoch in cases)
    assert len(set(map(tuple, cases))) > 6


def test_ibl_learns_it_from_reward():
    phases = [{"name": "train", "epochs": 20}, {"name": "test", "learn": False}]
    spec = {"participants": 20, "phases": phases, "task": {"kind": "boolean"}, "agent": {"kind": "ibl"}}
    assert cogserve.run(spec).summary["test_accuracy"].item() > 0.95


@pytest.mark.parametrize(
    ("task", "agent", "complaint"),
    [
        (
            {"function": "parity"},
            {"neurons": 3},
            r"3 neurons are fewer than its inputs plus outputs \(3 \+ 1\)",
        ),
        ({"function": ["and"] * 4}, {}, "set 'neurons' to at least 12"),
        ({"table": [[0, 1, 1], [1, 1, 0], [0, 1, 0]]}, {}, "rows 1 and 3 contradict each other"),
        ({"table": [[0, 1, 1], [1, 1]]}, {}, "row 2 has 2 values, for 3 columns"),
        ({"table": [[0, 1], [-1, 1]]}, {}, "both 0 and -1"),
        ({"table": [[None, 1]]}, {}, "row 1 has no value for the input x1"),
        ({"table": [[1, None]]}, {}, "no row gives a value"),
        ({"table": [[0, 1]], "outputs": ["z"]}, {}, "some of the columns x1, y"),
        ({"table": [[0, 1]], "function": "or"}, {}, "only one of"),
        ({"function": "xnand"}, {}, "unknown function 'xnand'"),
        ({"function": ["parity"] * 2, "inputs": 12}, {}, "over the limit of 4,096"),
        ({"kind": "iowa"}, {"preset": "paper"}, "exactly two options; 'stakes' takes any number"),
        ({"kind": "iowa"}, {"neurons": 2}, "4 options need 'neurons' to be at least 3"),
        ({"kind": "cartpole"}, {}, "needs a truth table"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(task, agent, complaint):
    with pytest.raises(InputError, match=complaint):
        load({"task": {"kind": "boolean", **task}, "agent": {"kind": "boolean_net", **agent}}, Experiment)
