import numpy as np
import pytest

import cogserve
from cogserve_api.errors import InvalidArgument
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_services.boolean_net.history import History
from tests.learners import ONLY, damaged_states, make, restored_from, saved, situation, transitions

DECKS = {"kind": "iowa", "decks": "bechara2000", "use": ["B", "D"], "trials": 60}
MENDED = {"preset": "paper", "cool_between": [0.3, 1]}


def shares(task, option, participants=30, **agent):
    spec = {"participants": participants, "task": task, "agent": {"kind": "boolean_net", **agent}}
    return (cogserve.run(spec).trials["choice"] == option).to_numpy().reshape(participants, -1).mean(axis=0)


def energy_of(answer, options, payoffs, reading):
    """Summed trial by trial, as the docs define it."""
    if reading == "payoffs":
        return np.mean(((1, -1)[answer] - payoffs / 100) ** 2 / 4)
    stakes = payoffs / 100 if reading == "stakes" else (payoffs - payoffs.mean()) / (payoffs.std() or 1)
    return np.abs(stakes)[np.where(stakes > 0, options, 1 - options) != answer].sum()


@pytest.mark.parametrize("window", [None, 1, 7])
@pytest.mark.parametrize("reading", ["payoffs", "stakes", "relative"])
def test_running_totals_give_the_energy_of_the_whole_history(reading, window):
    chance, history = np.random.default_rng(0), History(1, 2, window)
    options, payoffs = chance.integers(2, size=30), chance.normal(20, 300, 30)
    for trial in range(30):
        history.add(ONLY, options[[trial]], payoffs[[trial]])
        kept = slice(max(0, trial + 1 - (window or 30)), trial + 1)
        first, second = (energy_of(answer, options[kept], payoffs[kept], reading) for answer in (0, 1))
        assert np.diff(history.energies(ONLY, reading, 100)[0]) == pytest.approx([second - first], abs=1e-9)


@pytest.mark.parametrize("reading", ["stakes", "relative"])
def test_among_many_options_a_gain_wants_the_same_one_and_a_loss_any_other(reading):
    chance, history = np.random.default_rng(0), History(1, 5, None)
    options, payoffs = chance.integers(4, size=30), chance.normal(20, 300, 30)
    for trial in range(30):
        history.add(ONLY, options[[trial]], payoffs[[trial]])
    stakes = payoffs / 100 if reading == "stakes" else (payoffs - payoffs.mean()) / payoffs.std()
    expected = np.array([np.abs(stakes)[(options == answer) != (stakes > 0)].sum() for answer in range(5)])
    assert history.energies(ONLY, reading, 100)[0] == pytest.approx(expected - expected.min())


def test_with_four_decks_it_learns_to_take_the_good_ones_unless_it_ignores_losses_or_never_learns():
    def good_decks(**agent):
        return sum(shares({"kind": "iowa"}, deck, **agent)[50:].mean() for deck in "CD")

    assert good_decks() > 0.55 and good_decks(loss_weight=0) < 0.2
    assert good_decks(search="haphazard") == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("arms", [1, 3, 7])
def test_it_finds_the_best_of_any_number_of_arms(arms):
    task = {
        "kind": "bandit",
        "options": {f"arm{arm}": {"mean": 3.0 * (arm == arms // 2), "sd": 1} for arm in range(arms)},
    }
    assert shares(task, f"arm{arms // 2}")[60:].mean() > 0.85


def test_by_default_it_moves_from_deck_b_to_deck_d():
    deck_b = shares(DECKS, "B")
    assert deck_b[3:9].mean() > 0.8 and deck_b[40:].mean() < 0.1


def test_the_papers_energy_follows_the_sign_of_the_total_winnings():
    # From B' at trial 1, the total is negative after trial 9, positive after 16 and negative after 21.
    deck_b = shares(DECKS, "B", **MENDED)
    assert deck_b[1:9].min() > 0.9 and deck_b[17:21].min() > 0.9
    assert deck_b[10:16].max() < 0.1 and deck_b[23:50].max() < 0.1


@pytest.mark.parametrize(("loss_weight", "switch"), [(1, 11), (0.55, 16)])
def test_lighter_losses_make_it_persevere(loss_weight, switch):
    deck_b = shares(DECKS, "B", history="stakes", choice_temperature=0, loss_weight=loss_weight)
    assert np.flatnonzero(deck_b > 0.5)[-1] + 2 == switch


def test_with_a_window_it_forgets_the_losses_and_goes_back():
    assert shares(DECKS, "B", window=5)[30:].mean() > 0.4


def test_it_takes_the_other_deck_when_one_runs_out():
    assert shares(DECKS | {"trials": 120}, "B", participants=3).sum() == pytest.approx(60)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (
            {"outcomes": [1, 0], "probabilities": [0.8, 0.2]},
            {"outcomes": [1, 0], "probabilities": [0.2, 0.8]},
        ),
        ({"mean": 1005, "sd": 3}, {"mean": 1000, "sd": 3}),
        ({"mean": -0.001}, {"mean": -0.002}),
    ],
)
def test_it_finds_the_better_arm_at_any_scale(good, bad, order):
    task = {"kind": "bandit", "trials": 60, "options": dict([("good", good), ("bad", bad)][::order])}
    assert shares(task, "good")[40:].mean() > 0.85


@pytest.mark.parametrize("arms", ["ab", "abc"])
def test_it_favours_none_of_several_equal_arms(arms):
    task = {"kind": "bandit", "trials": 10, "options": {arm: {"mean": 1} for arm in arms}}
    assert shares(task, "a", participants=400).mean() == pytest.approx(1 / len(arms), abs=0.04)


def test_a_live_agent_follows_labels_in_any_order():
    with cogserve.Agent({"kind": "boolean_net"}, seed=1) as agent:
        choices = []
        for trial in range(40):
            choices.append(agent.choose(["tea", "coffee"][:: (-1) ** trial]))
            agent.respond(5 if choices[-1] == "coffee" else 1)
        assert choices[20:].count("coffee") >= 17
        with pytest.raises(InvalidArgument, match="takes only tea, coffee"):
            agent.choose(["tea", "milk"])


def test_a_live_agent_takes_the_best_of_the_options_that_are_open():
    with cogserve.Agent({"kind": "boolean_net", "choice_temperature": 0}) as agent:
        for option in "abc" * 7:  # equally often, since an option's energy sums over its trials
            agent.choose(["a", "b", "c"])
            agent.respond({"a": 0, "b": 4, "c": 9}[option], choice=option)
        assert agent.choose(["b", "a"]) == "b"


def test_a_damaged_snapshot_is_refused_or_harmless():
    spec = {"kind": "boolean_net", "window": 3}
    task = TaskInfo(actions=["a", "b"])
    step = transitions([], 0, 1)
    source = make(spec, task)
    source.learn(ONLY, step)
    learners, refused = restored_from(damaged_states(saved(source)), lambda: make(spec, task))
    for learner in learners:
        learner.learn(ONLY, step)
        assert learner.choose(ONLY, situation([]))[0] in (0, 1)
    assert refused > 50


def test_without_its_favourite_it_takes_the_better_of_the_rest_however_often_each_was_tried():
    agent = make({"kind": "boolean_net"}, TaskInfo(actions=["best", "good", "poor"]), range(50))
    everyone, nothing = np.arange(50), np.zeros((50, 0))
    for option, reward in [(2, 0), *[(1, 4)] * 10, *[(0, 9)] * 20]:
        agent.learn(everyone, transitions(situation(nothing), option, reward))
    rest = situation(nothing, agent.options.add(["poor", "good"]))
    assert (agent.evaluate(everyone, rest, everyone.astype(np.uint64)) == 1).all()
