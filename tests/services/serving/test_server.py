import json
import signal
import threading
import time
import urllib.request

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest

import cogserve
from cogserve.transport.cohorts import Agents, Environment
from cogserve.transport.connections import Remote, Services
from cogserve_api import errors
from cogserve_api.v1.environment_pb2 import CreateEnvironmentRequest
from cogserve_api.v1.environment_pb2_grpc import EnvironmentServiceStub
from cogserve_services.serving.assembly import assemble
from cogserve_services.serving.limits import CONCURRENT_CALLS, Limits
from tests.examples import small_agent, small_task
from tests.processes import cogserve as command
from tests.processes import free_port, self_signed, wait_until

IBL = {"kind": "ibl", "default_utility": 5}


def keys(count):
    return np.arange(count, dtype=np.uint64)


def test_reflection_lists_the_contracts(served):
    channel = Remote("ibl", served("ibl")["ibl"]).channel
    listed = set(ProtoReflectionDescriptorDatabase(channel).get_services())
    assert {f"cogserve_api.v1.{name}Service" for name in ("Agent", "Cohort", "Live", "Ibl")} <= listed


def test_a_second_server_cannot_share_a_port(served):
    address = served("environment")["environment"]
    second = command("serve", "environment", "--port", address.rpartition(":")[2])
    assert (second.returncode, second.stderr.count("\n")) == (1, 1)
    assert f"cannot listen on {address}" in second.stderr


def test_a_proxy_setting_does_not_capture_loopback_calls(served):
    dead_proxy = {"http_proxy": f"http://127.0.0.1:{free_port()}", "no_proxy": ""}
    assert command("health", served("environment")["environment"], env=dead_proxy).stdout == "serving\n"


def test_open_streams_make_it_refuse_and_not_hang(start_service):
    service = start_service("environment")
    with grpc.insecure_channel(service.address) as channel:
        health, request = health_pb2_grpc.HealthStub(channel), health_pb2.HealthCheckRequest()
        chat = channel.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
        hang_up = threading.Event()

        def one_question():
            yield ServerReflectionRequest(list_services="").SerializeToString()
            hang_up.wait(60)

        streams = [chat(one_question()) for _ in range(CONCURRENT_CALLS)]
        assert all(next(stream) for stream in streams)
        with pytest.raises(grpc.RpcError) as refusal:
            health.Check(request, timeout=30)
        threading.Timer(0.5, hang_up.set).start()
        Remote("environment", service.address).greet()  # our own client asks again
    assert refusal.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED


def test_a_snapshot_larger_than_a_default_message_travels(served):
    connection = Services(served("environment"))["environment"]
    with Environment(connection, small_task("iowa"), keys(20_000)) as environment:
        environment.reset(np.arange(20_000), 1)
        snapshot = environment.snapshot()
        environment.restore(snapshot)
        assert len(snapshot) > 4 << 20
        assert environment.snapshot() == snapshot


def test_it_stops_cleanly_and_logs_json(start_service):
    service = start_service("environment")
    service.process.send_signal(signal.SIGTERM)
    assert service.process.wait(30) == 0
    assert [json.loads(line)["event"] for line in service.log.read_text().splitlines()] == [
        "listening",
        "stopped",
    ]


def test_it_will_not_listen_beyond_loopback_without_a_token():
    refused = command("serve", "ibl", "--host", "0.0.0.0", "--port", 0, env={"COGSERVE_TOKEN": ""})
    assert refused.returncode == 2
    assert "COGSERVE_TOKEN" in refused.stderr


def test_without_the_token_there_is_nothing_but_health(start_service):
    service = start_service("ibl", env={"COGSERVE_TOKEN": "open-sesame"})
    paths = [
        f"/{name}/{method}"
        for name, methods in assemble("ibl", Limits()).handlers.items()
        for method in methods
    ]
    for token in (None, "open-sesamE", "open-sesame2"):
        stranger = Remote("ibl", service.address, token)
        stranger.greet()
        for path in [*paths, "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"]:
            with pytest.raises(errors.Unauthenticated):
                stranger.unary_unary(path)(b"")
    friend = Remote("ibl", service.address, "open-sesame")
    assert friend.unary_unary("/cogserve_api.v1.LiveService/ListAgents")(b"") == b""
    assert "sesam" not in service.log.read_text()


def test_tls(start_service, tmp_path, monkeypatch):
    key, certificate = self_signed(tmp_path)
    service = start_service("ibl", "--tls-key", key, "--tls-cert", certificate)
    with pytest.raises(errors.Unavailable):
        cogserve.Agent(IBL, connect=service.address)
    monkeypatch.setenv("COGSERVE_TLS_CA", str(certificate))
    with cogserve.Agent(IBL, connect=service.address) as agent:
        assert agent.choose(["only"]) == "only"


def test_a_server_opens_no_path_for_a_spec(served, tmp_path):
    (tmp_path / "decks.csv").write_text("deck,win,loss\nA,1,0\n")
    stub = Services(served("environment"))["environment"].stub(EnvironmentServiceStub)
    for path in (tmp_path / "decks.csv", tmp_path / "absent.csv"):
        spec = json.dumps({"kind": "iowa", "decks_file": str(path)})
        with pytest.raises(errors.InvalidArgument, match="servers never open files"):
            stub.CreateEnvironment(CreateEnvironmentRequest(cohort="a", spec=spec, keys=keys(1).tobytes()))


def test_limits_are_enforced_and_counted(start_service):
    port = free_port()
    limits = ["--max-cohorts", 2, "--max-members", 3000, "--max-memory-mb", 2]
    connection = Remote("ibl", start_service("ibl", *limits, "--metrics-port", port).address)
    tasks = Services()["environment"]

    def cohort(size):
        return Agents(
            connection, small_agent("ibl"), keys(size), Environment(tasks, small_task("bandit"), keys(size))
        )

    with pytest.raises(errors.ResourceExhausted, match="3,000 members"):
        cohort(3001)
    with pytest.raises(errors.ResourceExhausted, match="2 MB"):
        cohort(3000)
    first, _ = cohort(1), cohort(1)
    with pytest.raises(errors.ResourceExhausted, match="2 cohorts"):
        cohort(1)
    first.close()
    cohort(1)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://127.0.0.1:{port}/metrics"
    ) as page:
        metrics = page.read().decode()
    assert 'cogserve_errors_total{method="CreateAgent",status="RESOURCE_EXHAUSTED"} 3.0' in metrics
    assert 'cogserve_call_seconds_count{method="CreateAgent"} 3.0' in metrics
    assert "cogserve_cohorts 2.0" in metrics


def test_a_cohort_that_grows_past_the_memory_limit_is_refused(start_service):
    address = start_service("ibl", "--max-memory-mb", 2).address
    spec = {"participants": 1000, "task": {"kind": "bandit", "trials": 2000}, "agent": IBL}
    with pytest.raises(errors.ResourceExhausted, match="2 MB"):
        cogserve.run(spec, connect={"ibl": address})


def test_an_abandoned_cohort_expires_but_a_durable_agent_does_not(start_service, redis_server):
    service = start_service("ibl", "--idle-seconds", 2, "--redis", redis_server.url)
    agent = cogserve.Agent(IBL, name="p1", connect=service.address)
    agent.choose(["a", "b"])
    environment = Environment(Services()["environment"], small_task("bandit"), keys(1))
    cohort = Agents(agent.connection, small_agent("ibl"), keys(1), environment)

    def reaped():
        return sum(json.loads(line).get("cohorts", 0) for line in service.log.read_text().splitlines())

    wait_until(lambda: reaped() >= 2, "the reaper")
    with pytest.raises(errors.NotFound, match="expired after 2 s"):
        cohort.snapshot()
    assert cogserve.Agent.names(service.address) == ["p1"]
    assert agent.respond(1.0) == 1


def test_redis_being_away_is_an_error_that_hides_the_password(start_service, redis_server):
    port = free_port()
    refused = command("serve", "ibl", "--port", 0, "--redis", f"redis://:hunter2@127.0.0.1:{port}")
    assert refused.returncode == 1
    assert f"Redis at 127.0.0.1:{port}" in refused.stderr
    assert "hunter2" not in refused.stderr

    service = start_service("ibl", "--redis", redis_server.url)
    redis_server.kill()
    wait_until(lambda: "unhealthy" in service.log.read_text(), "ill health")
    time.sleep(0.1)
    with pytest.raises(errors.Unavailable, match="not serving"):
        Remote("ibl", service.address).greet()
