import subprocess
from pathlib import Path

import pytest

import cogserve
from cogserve_api import errors
from tests.examples import LEARNERS, small_agent
from tests.processes import program

IBL = {"kind": "ibl", "default_utility": 5}
NODE_CLIENT = Path(__file__).parents[2] / "clients" / "node"


def play(agent, trials=20):
    choices = []
    for trial in range(1, trials + 1):
        choices.append(agent.choose(["safe", "risky"]))
        agent.respond(3 if choices[-1] == "safe" else 0 if trial % 5 == 0 else 4)
    return choices


def test_a_served_agent_plays_like_an_embedded_one(served):
    with cogserve.Agent(IBL, seed=1, connect=served("ibl")["ibl"]) as remote:
        assert (
            play(remote, 60) == play(cogserve.Agent(IBL, seed=1), 60) != play(cogserve.Agent(IBL, seed=2), 60)
        )


@pytest.mark.parametrize("kind", [*LEARNERS, "pvl_delta"])
def test_saved_and_cloned_agents_carry_on_like_the_original(kind, tmp_path):
    original = cogserve.Agent(small_agent(kind).model_dump(exclude_unset=True), seed=3)
    play(original, 40)
    original.choose(["safe", "risky"])
    original.save(tmp_path / "agent")
    agents = [original, original.clone(), cogserve.Agent.load(tmp_path / "agent")]
    assert [agent.respond(1.0) for agent in agents] == [41] * 3
    assert len({(*play(agent), agent.snapshot()) for agent in agents}) == 1
    with pytest.raises(cogserve.InputError, match="exists"):
        original.save(tmp_path / "agent")


def test_a_truncated_file_is_refused(tmp_path):
    cogserve.Agent(IBL).save(tmp_path / "agent")
    (tmp_path / "agent").write_bytes((tmp_path / "agent").read_bytes()[:-9])
    with pytest.raises(cogserve.InputError, match="truncated or damaged"):
        cogserve.Agent.load(tmp_path / "agent")


def test_named_agents_are_listed_found_again_and_never_overwritten(start_service, redis_server, tmp_path):
    service, name = start_service("ibl", "--redis", redis_server.url), "<b>=1+1 ../x*"
    first = cogserve.Agent(IBL, name=name, connect=service.address)
    play(first)
    first.clone("twin").save(tmp_path / "twin")
    service.restart()
    assert cogserve.Agent(IBL, name=name, connect=service.address).decision == 20
    assert cogserve.Agent.names(service.address) == [name, "twin"]
    assert play(cogserve.Agent.attach(name, service.address)) == play(
        cogserve.Agent.attach("twin", service.address)
    )
    with pytest.raises(errors.AlreadyExists):
        cogserve.Agent(IBL | {"decay": 1}, name=name, connect=service.address)
    with pytest.raises(errors.AlreadyExists):
        cogserve.Agent.load(tmp_path / "twin", name=name, connect=service.address)
    for each in (name, "twin"):
        cogserve.Agent.attach(each, service.address).close()
    assert redis_server.keys() == []


def test_an_agent_given_an_experiment_knows_its_task(served):
    spec, address = {"task": {"kind": "iowa"}, "agent": {"kind": "ibl"}}, served("ibl")["ibl"]
    agent = cogserve.Agent(spec, name="knows its task", connect=address)
    assert agent.choose() in "ABCD"
    assert set(agent.explain().blended) == {100}
    assert cogserve.Agent(spec, name="knows its task", connect=address).decision == 1
    agent.close()


def test_a_participant_of_a_run_comes_alive_at_any_choice(tmp_path):
    spec = {"participants": 5, "task": {"kind": "bandit", "trials": 30}, "agent": IBL}
    spec |= {"sweep": {"agent.decay": [0.2, 0.9]}, "per_participant": {"agent.noise": {"uniform": [0.1, 1]}}}
    trials = cogserve.run(spec, tmp_path, report=False).trials.query("condition == 2 and participant == 4")
    agent = cogserve.Agent.from_run(tmp_path, participant=4, condition=2, choices=10)
    assert agent.explain().sort_values("blended").option.iloc[-1] == trials.choice.iloc[9]
    for reward, following in zip(trials.reward.iloc[9:], trials.choice.iloc[10:], strict=False):
        agent.respond(reward)
        assert agent.choose() == following
    trained = cogserve.Agent.from_run(tmp_path, participant=4, condition=2)
    trained.choose()
    assert trained.explain()["count"].sum() == 30 + 2
    with pytest.raises(cogserve.InputError, match="no participant 6"):
        cogserve.Agent.from_run(tmp_path, participant=6)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda agent: agent.respond(float("nan")), "finite"),
        (lambda agent: agent.choose(["a"], {"x": 1}), "awaits its result"),
        (lambda agent: agent.choose(["a"], {"y": 1}), "expects x"),
        (lambda agent: agent.choose(["a"], {"x": float("inf")}), "finite"),
        (lambda agent: agent.choose([]), "one or more"),
        (lambda agent: agent.respond(1, decision=2), "the latest is 1"),
        (lambda agent: agent.respond(1, choice="c"), "not among"),
    ],
)
def test_a_mistake_is_refused_and_changes_nothing(mistake, cause):
    agent = cogserve.Agent(IBL)
    agent.choose(["a", "b"], {"x": 1})
    before = agent.snapshot()
    with pytest.raises((cogserve.InputError, cogserve.ServiceError), match=cause):
        mistake(agent)
    assert agent.snapshot() == before
    assert agent.respond(1) == 1


def test_a_skipped_trial_teaches_nothing():
    agent = cogserve.Agent(IBL)
    agent.choose(["a"])
    agent.skip()
    agent.choose(["a"])
    assert agent.explain().outcome.tolist() == [5]


def test_ever_new_options_leave_nothing_behind_but_instances():
    spec = {"kind": "ibl", "default_utility": 1, "similarity": {"x": {"min": 0, "max": 1}}}
    agent = cogserve.Agent(spec)
    for trial in range(1100):
        agent.choose([{"x": trial / 1100}])
        agent.respond(0)
    with agent.connection.host.cohorts.entry(agent.name) as entry:
        assert len(entry.hosted.cohort.options) < 200
    assert agent.explain()["count"].sum() == 1100


def test_the_node_client_plays_like_the_python_one(start_service):
    if not (NODE_CLIENT / "node_modules").is_dir():
        pytest.skip("run `npm ci` in clients/node")
    token = {"COGSERVE_TOKEN": "sesame"}
    command = [program("node"), NODE_CLIENT / "example.js", start_service("ibl", env=token).address]
    lines = subprocess.check_output(command, env=token, text=True, timeout=120).splitlines()
    assert [line.split()[1] for line in lines] == play(cogserve.Agent(IBL, seed=1))


def test_a_range_is_never_guessed():
    agent = cogserve.Agent({"kind": "ibl", "similarity": {"price": {}}})
    with pytest.raises(errors.InvalidArgument, match="give its 'min' and 'max'"):
        agent.choose([{"price": 40}])
