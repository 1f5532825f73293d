import numpy as np
import pytest
import torch

import cogserve
from cogserve_api.errors import InvalidArgument, ResourceExhausted
from tests.learners import (
    ONLY,
    damaged_states,
    make,
    random_steps,
    restored_from,
    row_of,
    saved,
    situation,
    toy_task,
    transitions,
)


def live_through(agent, members, keys, steps, start=0):
    """Each member meets option sets, observations and gaps of its own. Gives the last member's choices."""
    attributes, choices = agent.options.attributes.shape[1], []
    for step in range(start, start + steps):
        chances = [np.random.default_rng([key, step]) for key in keys]
        present = members[[chance.random() < 0.8 for chance in chances]]
        if not len(present):
            continue
        menus = [chances[member].permutation(3)[: chances[member].integers(1, 4)] for member in present]
        sets = [
            agent.options.add(["abc"[k] for k in menu], menu[:, None][:, :attributes] * 1.0) for menu in menus
        ]
        seen = situation([chances[member].normal(size=3) for member in present], sets)
        choice = agent.choose(present, seen)
        assert (choice < agent.options.count[sets]).all()
        option = agent.options.first[sets] + choice
        agent.learn(present, transitions(seen, option, seen.observation[:, 0] * choice, step % 5 == 4))
        choices += [choice[-1]] * int(present[-1] == members[-1])
    return choices


SHAPES = {
    "actions": ({}, toy_task()),
    "paper": ({"preset": "paper", "online": True, "loss": "conservative"}, toy_task()),
    "odd sizes": ({"hidden": [7], "batch_size": 5, "replay": 9}, toy_task()),
    "pairs": ({"dropout": 0.2}, toy_task(attributes=1, actions="")),
}


def primed(shape, keys):
    settings, task = SHAPES[shape]
    agent = make({"kind": "dqn", "priming_updates": 10, "target_every": 4, **settings}, task, keys)
    agent.options.add(list("abc"), np.arange(3.0)[:, None][:, : len(task.attributes)])
    for member, key in enumerate(keys):
        agent.watch(np.array([member]), random_steps(20 + key, key))
    assert agent.train()[0]
    return agent


@pytest.mark.parametrize("shape", SHAPES)
def test_a_members_weights_are_the_same_bits_in_any_cohort(shape):
    outcomes = []
    for keys in ([50], [1, 50], [*range(18), 50]):
        agent = primed(shape, keys)
        choices = live_through(agent, np.arange(len(keys)), keys, 15)
        values = agent.option_values(
            np.arange(len(keys))[-agent.values.together :],
            situation([[1, 2, 3]] * min(len(keys), agent.values.together)),
        )
        outcomes.append((choices, agent.networks.weights[-1].tobytes(), values[-1].tobytes()))
    assert outcomes[0] == outcomes[1] == outcomes[2]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_restored_agent_carries_on_exactly_without_being_told_the_old_option_sets(shape):
    agent = primed(shape, [3])
    twin = make(
        {"kind": "dqn", "priming_updates": 10, "target_every": 4, **SHAPES[shape][0]},
        SHAPES[shape][1],
        [3],
    )
    live_through(agent, ONLY, [3], 15)
    twin.restore(saved(agent))
    assert live_through(agent, ONLY, [3], 10, start=15) == live_through(twin, ONLY, [3], 10, start=15)
    np.testing.assert_equal(twin.state(), agent.state())


@pytest.mark.parametrize("shape", ["odd sizes", "pairs"])
def test_a_damaged_snapshot_is_refused_or_harmless(shape):
    agent = primed(shape, [3])
    live_through(agent, ONLY, [3], 15)
    states = damaged_states(saved(agent))
    learners, refused = restored_from(states, lambda: make(agent.spec, agent.task, [3]))
    for learner in learners:
        live_through(learner, ONLY, [3], 2)
        assert learner.train()[0]
    assert refused > 100


def test_absurd_numbers_leave_it_able_to_choose():
    agent, steps = make({"kind": "dqn"}, toy_task()), transitions([[1e100, -1e100, 0]], 0, 1e100)
    for _ in range(3):
        agent.learn(ONLY, row_of(steps, 0))
    assert np.isfinite(agent.option_values(ONLY, steps.before)).all()


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_cuda_is_refused_where_there_is_none():
    with pytest.raises(InvalidArgument, match="no CUDA device"):
        cogserve.run({"task": {"kind": "cartpole"}, "agent": {"kind": "dqn", "device": "cuda"}})
    with pytest.raises(InvalidArgument, match="no CUDA device"):
        models = [{"kind": "neural", "fixed": {"device": "cuda"}}]
        cogserve.fit("examples/fitting/simulated_iowa.csv", task="iowa", new_people=True, models=models)


def test_it_learns_cartpole_from_nothing():
    results = cogserve.run(
        {
            "participants": 3,
            "episodes": 300,
            "task": {"kind": "cartpole", "angle_limit": 12, "max_steps": 200},
            "agent": {"kind": "dqn"},
            "evaluate": {"every": 10, "episodes": 5},
            "stop": {"measure": "steps", "at_least": 195},
            "save_trials": False,
        }
    )
    assert results.participants["stopped"].all()


def test_it_learns_a_bandit():
    options = {"poor": {"mean": 0, "sd": 100}, "rich": {"mean": 200, "sd": 100}}
    task = {"kind": "bandit", "options": options}
    trials = cogserve.run({"participants": 10, "task": task, "agent": {"kind": "dqn"}}).trials
    assert (trials[trials.step > 50].choice == "rich").mean() > 0.9


def test_a_live_agent_learns_from_overruled_choices_and_meets_new_options():
    with cogserve.Agent({"kind": "dqn", "epsilon": 0}, seed=1) as agent:
        for trial in range(120):
            light, taken = trial % 2, ["go", "stop"][trial // 2 % 2]
            agent.choose(["go", "stop"], {"light": light})
            agent.respond(float(light == (taken == "go")), choice=taken)
        for light, best in enumerate(["stop", "go"]):
            assert agent.choose(["stop", "go"], {"light": light}) == best
            agent.skip()
        assert agent.choose(["wait"], {"light": 0}) == "wait"


@pytest.mark.parametrize("in_options", [False, True])
def test_a_live_agent_learns_from_text(in_options):
    moves, agent, wins = ["rock", "paper", "scissors"], cogserve.Agent({"kind": "dqn"}, seed=2), []
    options = [{"move": move} for move in moves] if in_options else moves
    for trial in range(300):
        wins.append(agent.choose(options, {"last": moves[trial % 3]}) == options[(trial + 2) % 3])
        agent.respond(float(wins[-1]))
    assert np.mean(wins[200:]) > 0.85  # a third by chance


def test_sizes_that_would_exhaust_memory_are_refused_at_once():
    with pytest.raises(ResourceExhausted, match="weights in all"):
        make({"kind": "dqn"}, toy_task(10_000), range(1000))
    agent = make({"kind": "dqn", "batch_size": 4096}, toy_task(actions=""))
    with pytest.raises(ResourceExhausted, match="can score 402 at once"):
        agent.choose(ONLY, situation([0, 0, 0], agent.options.add([str(label) for label in range(1000)])))
