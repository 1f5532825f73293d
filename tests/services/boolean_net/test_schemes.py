import itertools

import numpy as np
import pytest

import cogserve
from cogserve_api.errors import InvalidArgument, ResourceExhausted
from cogserve_api.v1.play_pb2 import Feature, TaskInfo
from cogserve_services.boolean_net import schemes
from cogserve_services.boolean_net.network import weights
from cogserve_services.boolean_net.networks import BEST, PRESENT
from cogserve_services.boolean_net.search import search
from tests.learners import ONLY, damaged_states, make, restored_from, saved, situation, transitions
from tests.services.boolean_net import reference

BITS = np.array(list(itertools.product([0, 1], repeat=2)))
XOR = BITS.sum(axis=1, keepdims=True) % 2
TASK = TaskInfo(observation=[Feature(name=name, high=1) for name in "ab"], actions=["0", "1"])


def taught(keys=(1,), inputs=BITS, targets=XOR, **agent):
    learner = make({"kind": "boolean_net", **agent}, TASK, keys)
    learner.study(np.arange(len(keys)), inputs, targets)
    return learner


def trace_of(learner):
    parts, done = [], False
    while not done:
        done, curves = learner.train()
        parts += [curves] * bool(curves)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def run(function, **agent):
    task = {"kind": "boolean", "function": function}
    return cogserve.run(
        {"participants": 30, "task": task, "agent": {"kind": "boolean_net", **agent}}
    ).participants


@pytest.mark.parametrize(
    ("function", "budget", "needed"),
    [("and", 20_000, 30), ("or", 20_000, 30), ("xor", 20_000, 30), ("parity", 100_000, 27)],
)
def test_the_defaults_learn_and_end_in_fixed_points(function, budget, needed):
    learned = run(function, perturbations=budget).query("learned == 1")
    assert len(learned) >= needed
    assert (learned[["accuracy", "period"]] == 1).all(axis=None)
    assert (learned["best_energy"] == 0).all() and learned["transient"].max() <= 2


def test_several_functions_are_learned_at_once():
    assert run(["and", "or", "nand"])["accuracy"].mean() == 1


def test_annealing_beats_haphazard_trials_on_the_same_budget():
    learned = {
        how: run("xor", search=how, perturbations=5000)["learned"].sum() for how in ("haphazard", "annealing")
    }
    assert learned["annealing"] >= learned["haphazard"] + 20


def test_what_cannot_be_learned_is_reported_with_its_best_energy():
    people = run("xor", neurons=3, perturbations=2000)  # a lone output gets one row of four wrong at best
    assert people[
        ["learned", "best_energy", "perturbations", "accuracy"]
    ].drop_duplicates().values.tolist() == [[0, 0.25, 2000, 0.75]]


@pytest.mark.parametrize("budget", [50, 100_000])
def test_the_reported_energies_are_those_of_the_networks(budget):
    learner = taught(keys=range(5), perturbations=budget)
    trace_of(learner)
    for member, (version, name) in itertools.product(range(5), [(BEST, "best_energy"), (PRESENT, "energy")]):
        network = learner.network(member, version)
        matrix = weights(network).astype(int)
        expected = reference.energy(matrix, network.thresholds, 2 * BITS - 1, 2 * XOR - 1, 2, 0.01, 0.01, 64)
        assert learner.progress[member][name] == pytest.approx(expected)
        assert not matrix.diagonal().any() and not matrix[:2].any()


def test_a_perturbation_changes_exactly_one_entry_and_reaches_them_all():
    learner = taught(search="haphazard", neurons=4)
    network, moves = learner.network(0, PRESENT), set()
    for _ in range(1000):
        before = weights(network) + np.diag(network.thresholds)
        search(learner.searcher(0), learner.examples(0), learner.rules, learner.schedule, 1)
        after = weights(network) + np.diag(network.thresholds)
        ((row, column),) = np.argwhere(before != after)
        moves.add((row, column) if row == column else (row, column, before[row, column], after[row, column]))
    assert len(moves) == 2 + 2 * 3 * 6


@pytest.mark.parametrize("temperature", [0.3, 1])
def test_at_a_fixed_temperature_networks_follow_the_boltzmann_distribution(temperature):
    # The one example wants a lone output to fire from inputs (1, 1), as it does in 3 of its 9 wirings.
    fixed = {
        "search": "annealing",
        "cooling": 1,
        "start_temperature": temperature,
        "stop_when_learned": False,
    }
    learner = taught(inputs=BITS[3:], targets=np.ones((1, 1)), neurons=3, trace_every=1, **fixed)
    expected = 3 / (3 + 6 * np.exp(-1 / temperature))
    assert np.mean(trace_of(learner)["energy"] == 0) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("band", [(0.3, 0.7), (0.3, 1)])
def test_it_cools_just_when_the_sampled_acceptance_is_in_the_band(band):
    settings = {"cool_between": band, "start_temperature": 0.1, "trace_every": 10, "perturbations": 2000}
    trace = trace_of(taught(preset="paper", **settings))
    in_band = (band[0] <= trace["acceptance"][1:]) & (trace["acceptance"][1:] <= band[1])
    assert 0 < in_band.sum() < len(in_band) or band[1] == 1
    assert trace["temperature"][1:] == pytest.approx(0.1 * 0.6 ** np.cumsum(in_band), rel=1e-9, abs=0)


def test_the_literal_rule_hardly_cools():
    trace = trace_of(taught(keys=range(10), preset="paper", perturbations=2000))
    assert np.median(trace["temperature"][trace["iteration"] == 2000]) == 5


@pytest.mark.parametrize(("how", "reheats"), [("reheating", True), ("annealing", False)])
def test_it_reheats_after_stalling_for_its_patience(how, reheats):
    trace = trace_of(taught(search=how, neurons=3, patience=300, perturbations=2000, trace_every=1))
    heated = np.flatnonzero(np.diff(trace["temperature"]) > 0) + 1
    assert (len(heated) > 2) == reheats
    if reheats:
        assert heated[0] == trace["energy"][: heated[0]].argmin() + 300


def test_cutting_training_into_more_calls_changes_nothing(monkeypatch):
    whole = taught(keys=(1, 2, 3))
    expected = trace_of(whole)
    monkeypatch.setattr(schemes, "_WORK_PER_CALL", 37 * 4 * 10 * 64)
    monkeypatch.setattr(schemes, "_TRACE_ROWS_PER_CALL", 3)
    pieces = taught(keys=(1, 2, 3))
    np.testing.assert_equal(trace_of(pieces), expected)
    np.testing.assert_equal(pieces.state(), whole.state())


def test_a_live_agent_learns_a_table_from_feedback_and_relearns_it():
    with cogserve.Agent({"kind": "boolean_net"}, seed=1) as agent:
        for function in (lambda a, b: a ^ b, lambda a, b: a & b):
            right = []
            for a, b in BITS.tolist() * 30:
                right.append(agent.choose([0, 1], {"a": a, "b": b}) == function(a, b))
                agent.respond(float(right[-1]))
            assert not all(right) and all(right[-8:])


@pytest.mark.parametrize(
    ("inputs", "targets", "complaint"),
    [
        (BITS[[0, 0]], XOR[[0, 1]], "contradict"),
        (BITS, XOR[:3], "targets: must be 4 x 1"),
        (BITS[:, :1], XOR, "inputs: must be 4 x 2"),
        (BITS * np.nan, XOR, "inputs: each must be"),
        (BITS[:0], XOR[:0], "give 1 to 4,096 rows"),
        (np.array(1), XOR, "give 1 to 4,096 rows"),
    ],
)
def test_bad_examples_are_refused_and_change_nothing(inputs, targets, complaint):
    learner = taught()
    before = saved(learner)
    with pytest.raises(InvalidArgument, match=complaint):
        learner.study(ONLY, inputs, targets)
    np.testing.assert_equal(learner.state(), before)


def test_a_damaged_snapshot_is_refused_or_harmless():
    spec = {"kind": "boolean_net", "perturbations": 500}
    states = damaged_states(saved(taught(**spec)))
    learners, refused = restored_from(states, lambda: make(spec, TASK), (InvalidArgument, ResourceExhausted))
    for learner in learners:
        assert learner.train()[0]
        learner.learn(ONLY, transitions([1, 0], 1, 1))
        assert learner.choose(ONLY, situation([1, 0]))[0] in (0, 1)
    assert refused > 50
