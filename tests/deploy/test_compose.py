"""The compose file, run without an engine: each service's own command, environment and health check."""

import json
import os
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import redis
import yaml

import cogserve
from cogserve_specs.kinds import SERVICES
from tests.examples import LEARNERS, small_agent
from tests.processes import free_port, program, wait_until

DEPLOY = Path(__file__).parents[2] / "deploy"
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture
def deploy(tmp_path):
    """A copy of `deploy/` after `up`, with a stand-in for the engine that notes how it was called."""
    folder = shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns(".env"))
    (tmp_path / "docker").write_text('#!/bin/sh\necho "$@" > called\n')
    (tmp_path / "docker").chmod(0o755)
    subprocess.run([folder / "up"], env={"PATH": f"{tmp_path}{os.pathsep}{PATH}"}, check=True)
    return folder


def resolved(deploy):
    command = [program("docker-compose"), "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=deploy, env={"PATH": PATH}))["services"]


def test_up_makes_private_secrets_once(deploy):
    secrets = (deploy / ".env").read_text()
    assert len(set(re.findall(r"=([0-9a-f]{64})\n", secrets))) == 2
    assert stat.S_IMODE((deploy / ".env").stat().st_mode) == 0o600
    assert (deploy / "called").read_text().startswith("compose up")
    subprocess.run([deploy / "up"], env={"PATH": f"{deploy.parent}{os.pathsep}{PATH}"}, check=True)
    assert (deploy / ".env").read_text() == secrets


def test_ports_are_published_on_loopback_only_and_redis_not_at_all(deploy):
    services = resolved(deploy)
    assert set(services) == {*SERVICES, "redis"}
    assert "ports" not in services["redis"]
    assert [volume["target"] for volume in services["redis"]["volumes"]] == ["/data"]
    assert all(each["restart"] == "unless-stopped" for each in services.values())
    for port, name in enumerate(SERVICES, 50051):
        assert [(p["host_ip"], p["target"]) for p in services[name]["ports"]] == [("127.0.0.1", port)]
        assert services[name]["build"]["target"] == ("dqn" if name == "dqn" else "service")


def test_every_learner_runs_across_the_services(deploy, tmp_path, request):
    ports = {name: free_port() for name in (*SERVICES, "redis")}
    with (deploy / ".env").open("a") as settings:
        print("CONTAINER_BIND=127.0.0.1", "REDIS_HOST=127.0.0.1", sep="\n", file=settings)
        print(*(f"{name.upper()}_PORT={port}" for name, port in ports.items()), sep="\n", file=settings)
    services = resolved(deploy)
    program("redis-server")

    def start(name):
        environment = os.environ | {"PATH": PATH} | services[name]["environment"]
        command = [word.replace("$$", "$") for word in services[name]["command"]]
        with (tmp_path / f"{name}.log").open("w") as log:
            process = subprocess.Popen(command, env=environment, cwd=tmp_path, stdout=log, stderr=log)
        request.addfinalizer(lambda: (process.kill(), process.wait()))
        return name, environment

    def await_health(name, environment):
        form, *check = services[name]["healthcheck"]["test"]
        settings = {"shell": form == "CMD-SHELL", "env": environment, "capture_output": True}
        wait_until(lambda: subprocess.run(check, **settings).returncode == 0, name)

    await_health(*start("redis"))
    for started in [start(name) for name in SERVICES]:
        await_health(*started)
    with (
        redis.Redis("127.0.0.1", ports["redis"], retry=None) as stranger,
        pytest.raises(redis.AuthenticationError),
    ):
        stranger.ping()
    assert (tmp_path / "appendonlydir").is_dir()

    agents = [small_agent(kind).model_dump(mode="json", exclude_unset=True) for kind in (*LEARNERS, "random")]
    spec = {"participants": 3, "task": {"kind": "bandit", "trials": 40}, "agents": agents}
    (tmp_path / "spec.yaml").write_text(yaml.safe_dump(spec))
    command = [deploy / "run", tmp_path / "spec.yaml", "--out", tmp_path / "out"]
    subprocess.run(command, env=os.environ | {"PATH": PATH}, check=True)
    pd.testing.assert_frame_equal(cogserve.Results(tmp_path / "out").trials, cogserve.run(spec).trials)

    written = [*tmp_path.glob("*.log"), *(tmp_path / "out").iterdir()]
    for secret in re.findall(rb"[0-9a-f]{64}", (deploy / ".env").read_bytes()):
        assert not any(secret in path.read_bytes() for path in written)
