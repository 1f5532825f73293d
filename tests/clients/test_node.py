"""The Node client, packed and installed away from the checkout."""

import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

import cogserve
from tests.clients.test_live import IBL, play
from tests.processes import program

CLIENT = Path(__file__).parents[2] / "clients" / "node"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    if not (CLIENT / "node_modules").is_dir():
        pytest.skip("run `npm ci` in clients/node")
    folder = tmp_path_factory.mktemp("project")
    subprocess.run([program("npm"), "pack", "--silent", CLIENT], cwd=folder, check=True)
    shutil.copytree(
        CLIENT / "node_modules", folder / "node_modules", symlinks=True
    )  # so as to need no network
    with tarfile.open(*folder.glob("*.tgz")) as packed:
        packed.extractall(folder, filter="data")
    (folder / "package").rename(folder / "node_modules" / "cogserve")
    (folder / "package.json").write_text('{"name": "an-experiment"}')
    shutil.copy(Path(__file__).with_name("node_checks.mjs"), folder)
    return folder


def played_in_python():
    """As the first of the checks does in Node."""
    spec = IBL | {"similarity": {"price": {"min": 0, "max": 9}, "light": {"kind": "equality"}}}
    agent = cogserve.Agent(spec, seed=2**63)
    agent.remember({"price": 1, "brand": "a"}, 2, observation={"light": "red", "at": [0, 1]}, time=0)
    agent.advance(3)
    for trial in range(30):
        options = [{"price": price + trial % 3, "brand": "a"} for price in (0, 4)]
        agent.choose(options, {"light": "red" if trial % 2 else "", "at": (0, 1)})
        if trial % 5 == 1:
            agent.respond(trial, decision=agent.respond())
        elif trial % 5 == 2:
            agent.skip()
        else:
            agent.respond(0, choice=options[1], truncated=True)
    agent.choose([{"price": 0, "brand": "a"}], {"light": "red", "at": [0, 1]})
    return agent


def test_it_does_all_that_python_does(project, start_service, monkeypatch):
    monkeypatch.setenv("COGSERVE_TOKEN", "sesame")
    address = start_service("ibl", "--idle-seconds", 3).address
    saved = cogserve.Agent(IBL)
    saved.choose([{"brand": "b", "price": 0}])
    saved.save(project / "python.agent")
    cartpole = {"task": {"kind": "gymnasium", "id": "CartPole-v1"}, "agent": {"kind": "ibl"}}
    cogserve.Agent(cartpole, name="knows cartpole", connect=address)

    environment = os.environ | {"ADDRESS": address}
    subprocess.run(
        [program("node"), "node_checks.mjs"], cwd=project, env=environment, check=True, timeout=200
    )
    assert cogserve.Agent.load(project / "node.agent").explain().equals(played_in_python().explain())

    lines = subprocess.check_output([program("node"), CLIENT / "example.js", address], text=True, timeout=120)
    assert [line.split()[1] for line in lines.splitlines()] == play(cogserve.Agent(IBL, seed=1))


def test_it_explains_a_model_as_python_does(project, served):
    script = """
        import { Agent } from "cogserve";
        const agent = await Agent.open(process.argv[1], { kind: "q_learning" }, { seed: 1 });
        await agent.choose(["a", "b"]);
        await agent.respond(4);
        await agent.choose(["a", "b"]);
        console.log(JSON.stringify(await agent.explain()));
        await agent.close();
    """
    command = [program("node"), "--input-type=module", "-e", script, served("baselines")["baselines"]]
    agent = cogserve.Agent({"kind": "q_learning"}, seed=1)
    agent.choose(["a", "b"])
    agent.respond(4)
    agent.choose(["a", "b"])
    explained = json.loads(subprocess.check_output(command, cwd=project, timeout=60))
    assert explained == agent.explain().to_dict("records")
