"""Live agents over HTTP. The servers run in this process, behind real sockets."""

import gzip
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
import typer.testing

import cogserve
from cogserve.cli import app
from cogserve_api.errors import InvalidArgument
from cogserve_services.serving.assembly import assemble
from cogserve_services.serving.limits import CONCURRENT_CALLS, Limits
from cogserve_services.serving.listening import Listening
from cogserve_services.serving.live.keys import AgentKeys
from cogserve_services.serving.server import Server
from cogserve_services.serving.telemetry import Telemetry
from cogserve_services.serving.web.access import Access
from cogserve_services.serving.web.methods import KEY_BODY_BYTES, KEY_MAY_CALL, methods_of
from cogserve_services.serving.web.openapi import describe
from cogserve_services.serving.web.workers import CALLS_OF_ONE_KEY
from cogserve_specs.base import InputError
from cogserve_specs.kinds import SERVICES
from tests.processes import free_port, self_signed, wait_until
from tests.web import Caller, path_of

IBL, OPTIONS = {"kind": "ibl", "default_utility": 5}, ["safe", "risky"]
TOKEN, STUDY = "open-sesame", "https://study.example"


class Served:
    def __init__(self, token=TOKEN, redis=None, tls=None, **limits):
        self.port, grpc_port = free_port(), free_port()
        self.address, self.backend = f"127.0.0.1:{grpc_port}", Caller(self.port, token)
        listening = Listening(port=grpc_port, token=token, tls=tls, http_port=self.port, origins=[STUDY])
        self.server = Server(assemble("ibl", Limits(**limits), redis, token), listening)

    def key_for(self, name):
        return self.backend.Open(name=name, spec=IBL).body["key"]

    def page(self, key):
        return Caller(self.port, key, Origin=STUDY)


@pytest.fixture(scope="module")
def site():
    served = Served()
    yield served
    served.server.stop()


@pytest.fixture
def start(request):
    def started(**settings):
        served = Served(**settings)
        request.addfinalizer(served.server.stop)
        return served

    return started


def test_a_page_plays_as_an_embedded_agent_does_and_shares_it_with_grpc(site, monkeypatch):
    monkeypatch.setenv("COGSERVE_TOKEN", TOKEN)
    served, embedded = (
        cogserve.Agent(IBL, seed=3, name="é/1", connect=site.address),
        cogserve.Agent(IBL, seed=3),
    )
    page, choices = site.page(served.key), []
    for trial in range(30):
        own = {"name": "é/1", "handle": page.Open(name="é/1").body["handle"]}
        answer = page.Choose(**own, sequence=1, options=OPTIONS, observation={"light": trial % 2})
        choices.append(embedded.choose(OPTIONS, {"light": trial % 2}))
        assert answer.body["choice"] == OPTIONS[answer.body["position"]] == served.pending == choices[-1]
        assert answer.headers["Access-Control-Allow-Origin"] == STUDY
        embedded.respond(trial % 7)
        assert page.Respond(**own, sequence="2", result={"reward": trial % 7}).body == {
            "decision": str(trial + 1)
        }
    assert set(choices) == set(OPTIONS)
    with pytest.raises(InputError, match="connect"):
        _ = embedded.key


def test_repeats_at_once_take_effect_once(site):
    page = site.page(site.key_for("repeated"))
    with ThreadPoolExecutor(4) as pool:
        for sequence in (1, 2, 3):
            request = {"name": "repeated", "sequence": sequence, "options": OPTIONS}
            request["result"] = {"reward": 1} if sequence > 1 else None
            first, *others = [
                each.result().body for each in [pool.submit(page.Choose, **request) for _ in "abcd"]
            ]
            assert (first["decision"], others) == (str(sequence), [first] * 3)


def test_refusals_have_fitting_statuses_and_change_nothing(site):
    backend, key = site.backend, site.key_for("refused")
    for answer, status, code, words in [
        (backend.Open(name="x", spec={"kind": "ibl", "decay": -1}), 400, "INVALID_ARGUMENT", "decay"),
        (backend.Choose(name="refused", sequence=1, optoins=[]), 400, "INVALID_ARGUMENT", "optoins"),
        (backend.Open(name="refused", handle="h" * 100), 400, "INVALID_ARGUMENT", "handle"),
        (backend.Open(name="nobody"), 404, "NOT_FOUND", "nobody"),
        (backend.Choose(name="nobody", sequence=1), 404, "NOT_FOUND", "nobody"),
        (backend.send("GET", path_of("ListAgents")), 405, "UNIMPLEMENTED", "POST"),
        (backend.Open(name="refused", spec={"kind": "ibl"}), 409, "ALREADY_EXISTS", "another way"),
        (backend.Choose(name="refused", sequence=2), 409, "FAILED_PRECONDITION", "the next is 1"),
        (site.page(key).Open(name="x" * KEY_BODY_BYTES), 413, "RESOURCE_EXHAUSTED", "64 KB"),
        (backend.send("POST", "/cogserve_api.v1.AgentService/Step"), 501, "UNIMPLEMENTED", "openapi.json"),
    ]:
        assert (answer.status, answer.body["code"]) == (status, code)
        assert words in answer.body["message"]
        assert "Retry-After" not in answer.headers
    assert backend.Choose(name="refused", sequence=1, options=OPTIONS).body["decision"] == "1"


@pytest.mark.parametrize(
    "body",
    [
        b"[]",
        b"name=a",
        b"{",
        b'{"name": "\xff"}',
        b'{"name": "\\ud800"}',
        b'{"name": 1}',
        b'{"seed": -1}',
        b'{"spec": 1}',
    ],
)
def test_a_malformed_body_is_bad_input(site, body):
    assert site.backend.send("POST", path_of("Open"), body).status == 400


def test_the_limit_on_a_body_holds_however_it_is_sent(site):
    key, padded = site.key_for("wordy"), b'{"name": "wordy"' + b" " * KEY_BODY_BYTES + b"}"
    assert site.backend.send("POST", path_of("Open"), padded).status == 200
    assert Caller(site.port, key).send("POST", path_of("Open"), iter([padded])).status == 413
    zipped = Caller(site.port, key, Content_Encoding="gzip")
    assert zipped.send("POST", path_of("Open"), gzip.compress(padded)).status == 413


def test_without_the_token_there_is_nothing_but_health(site, capsys):
    paths = [*site.backend.send("GET", "/openapi.json").body["paths"], "/openapi.json", "/"]
    for secret in (None, TOKEN[:-1], TOKEN + "e", "é.é.é"):
        stranger = Caller(site.port, secret)
        assert {stranger.send("POST", path, "{}").status for path in paths} == {401}
        assert stranger.send("GET", "/health")[:2] == (200, {"serving": True})
    with socket.create_connection(("127.0.0.1", site.port)) as garbled:
        garbled.sendall(f"POST / HTTP/1.1\r\nAuthorization Bearer {TOKEN}\r\n\r\n".encode())
        assert b" 400 " in garbled.recv(100)
    assert "sesam" not in capsys.readouterr().err


def test_a_key_plays_its_own_agent_and_does_nothing_else(site):
    mine, theirs = site.key_for("mine"), site.key_for("theirs")
    page = site.page(mine)
    for path in page.send("GET", "/openapi.json").body["paths"]:
        method = path.rpartition("/")[2]
        field = "name" if "LiveService" in path else "cohort"
        for name in ["theirs", "nobody"] + ([] if method in KEY_MAY_CALL else ["mine"]):
            body = "{}" if method == "ListAgents" else f'{{"{field}": "{name}"}}'
            assert page.send("POST", path, body).status == 403
    for making in ({"spec": IBL}, {"copy_of": "theirs"}, {"temporary": True}):
        assert page.Open(name="mine", **making).status == 403
    spliced = theirs.rpartition(".")[0] + "." + mine.rpartition(".")[2]
    assert site.page(spliced).Open(name="theirs").status == 401

    assert page.Choose(name="mine", sequence=1, options=OPTIONS).status == 200
    assert [each["label"] for each in page.Explain(cohort="mine").body["options"]] == OPTIONS
    site.backend.Close(cohort="mine")
    assert page.Open(name="mine").status == 404
    assert site.key_for("mine") != mine
    assert (
        page.Open(name="mine").status == page.Choose(name="mine", sequence=1, options=OPTIONS).status == 404
    )


def test_a_page_can_use_no_token_and_needs_a_listed_origin(site):
    key = site.key_for("paged")
    assert site.page(TOKEN).ListAgents().status == 401
    preflight = site.page(None).send("OPTIONS", path_of("Choose"))
    assert (preflight.status, preflight.headers["Access-Control-Allow-Origin"]) == (204, STUDY)
    for origin in ("null", "http://study.example", f"{STUDY}.other.example", f"{STUDY}:8443"):
        foreign = Caller(site.port, key, Origin=origin)
        for answer in (foreign.Open(name="paged"), foreign.send("OPTIONS", path_of("Open"))):
            assert (answer.status, answer.headers["Access-Control-Allow-Origin"]) == (403, None)
    assert Caller(site.port, key, Host="agents.example", Origin=STUDY).Open(name="paged").status == 200


def test_on_loopback_without_a_token_foreigners_get_nothing(start):
    site = start(token=None)
    key = site.key_for("p1")
    for headers in (
        {"Origin": "https://other.example"},
        {"Host": f"other.example:{site.port}"},
        {"Host": "localhost.other.example"},
        {"Host": "other.example", "Origin": STUDY},
        {"Sec_Fetch_Site": "cross-site"},
    ):
        foreign = Caller(site.port, key, **headers)
        answers = (
            foreign.Open(name="p1"),
            foreign.send("GET", "/openapi.json"),
            foreign.send("GET", "/health"),
        )
        assert {each.status for each in answers} == {403}
    for host in ("localhost", f"LOCALHOST:{site.port}", "[::1]", f"[::1]:{site.port}"):
        assert Caller(site.port, Host=host).ListAgents().body == {"names": ["p1"]}
    assert site.page(None).Open(name="p1").status == 401
    assert site.page(key).Open(name="p1").status == 200


def test_origins_are_read_as_people_write_them():
    def access(origin):
        return Access(Listening(token=TOKEN, origins=[origin]), AgentKeys("ibl", None))

    for written in ("https://study.example/", "HTTPS://Study.Example", "https://study.example:443"):
        assert access(written).listed_origin({"Origin": STUDY}) == STUDY
    for written in ("*", "null", "study.example", f"{STUDY}/game", "https://*.example", f"{STUDY}:x", ""):
        with pytest.raises(InvalidArgument, match="--allow-origin"):
            access(written)


def test_a_key_cannot_fill_the_server(start):
    site = start(memory_mb=4, cohorts=2)
    page, other = site.page(site.key_for("greedy")), site.page(site.key_for("modest"))
    assert page.Choose(name="greedy", sequence=1, options=[*map(str, range(1001))]).status == 429
    for sequence in range(1, 100):
        options = [f"{sequence} {place}" for place in range(100)]
        result = {"reward": 1} if sequence > 1 else None
        if (
            answer := page.Choose(name="greedy", sequence=sequence, options=options, result=result)
        ).status != 200:
            break
    assert (answer.status, answer.headers["Retry-After"]) == (429, None)
    assert "a key plays an agent of at most" in answer.body["message"]
    assert other.Choose(name="modest", sequence=1, options=OPTIONS).status == 200
    assert site.backend.Open(name="third", spec=IBL).status == 429


@pytest.mark.parametrize("limit", [CALLS_OF_ONE_KEY, CONCURRENT_CALLS])
def test_a_busy_agent_holds_up_no_other_and_one_call_too_many_is_refused(site, limit):
    slow, quick = f"slow {limit}", f"quick {limit}"
    slow_page, other = site.page(site.key_for(slow)), site.page(site.key_for(quick))
    caller = slow_page if limit == CALLS_OF_ONE_KEY else site.backend
    for name in (slow, quick):
        site.backend.Choose(name=name, sequence=1, options=OPTIONS)
    with ThreadPoolExecutor(limit + 1) as pool:
        with site.server.host.cohorts.entry(slow):
            request = {"name": slow, "sequence": 2, "result": {"reward": 1}}
            calls = [pool.submit(caller.Respond, **request) for _ in range(limit + 1)]
            (refused,) = wait_until(lambda: [call.result() for call in calls if call.done()], "a refusal", 30)
            assert other.Respond(**request | {"name": quick}).status == 200
        assert sorted(call.result().status for call in calls) == [200] * limit + [429]
    assert refused.headers["Retry-After"] == "1"


def test_a_key_works_on_any_server_with_the_same_token_and_redis(start, redis_server):
    first, second = start(redis=redis_server.url), start(redis=redis_server.url)
    key, request = first.key_for("durable"), {"name": "durable", "sequence": 1, "options": OPTIONS}
    chosen = first.page(key).Choose(**request)
    assert second.page(key).Choose(**request)[:2] == (200, chosen.body)
    assert AgentKeys("ibl", "another token").read(key) is None
    redis_server.kill()
    away = second.page(key).Respond(name="durable", sequence=2, result={"reward": 1})
    assert (away.status, away.headers["Access-Control-Expose-Headers"]) == (503, "Retry-After")
    second.server.do_chores()
    assert second.backend.send("GET", "/health").status == 503


def test_tls(start, tmp_path):
    key, certificate = self_signed(tmp_path)
    site = start(tls=(key, certificate))
    assert Caller(site.port, TOKEN, ssl.create_default_context(cafile=certificate)).ListAgents().status == 200
    with pytest.raises(ConnectionError):
        site.backend.ListAgents()


def test_the_description_fits_what_is_sent_and_answered(site):
    described = site.backend.send("GET", "/openapi.json").body

    def check(part, value):
        schema = part["content"]["application/json"]["schema"]
        jsonschema.validate(value, schema | {"components": described["components"]})

    for schema in described["components"]["schemas"].values():
        schema["additionalProperties"] = False
    for method, body in {
        "Open": {"name": "told", "spec": IBL, "seed": 1},
        "Choose": {"name": "told", "sequence": 1, "attributes": [{"x": 1}, {"x": 2}]},
        "Respond": {"name": "told", "sequence": "2", "result": {"reward": 1, "finalObservation": {}}},
        "Explain": {"cohort": "told"},
        "Snapshot": {"cohort": "told"},
    }.items():
        operation = described["paths"][path_of(method)]["post"]
        check(operation["requestBody"], body)
        check(operation["responses"]["200"], getattr(site.backend, method)(**body).body)
    with pytest.raises(jsonschema.ValidationError):
        check(operation["requestBody"], {"cohort": 1})
    check(described["components"]["responses"]["404"], site.backend.Open(name="nobody").body)
    assert (
        "not known yet" in described["components"]["schemas"]["Result"]["properties"]["reward"]["description"]
    )


@pytest.mark.parametrize("service", [name for name in SERVICES if name != "environment"])
def test_every_learners_calls_are_described(service):
    host = assemble(service, Limits())
    paths = describe(service, methods_of(host, Telemetry(host)))["paths"]
    assert path_of("Choose") in paths
    assert all(path["post"]["description"] for path in paths.values())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("ibl", "--port"),
        ("environment --http-port 0", "has none"),
        (f"ibl --port 0 --allow-origin {STUDY}", "needs --http-port"),
    ],
)
def test_serve_refuses_what_makes_no_sense(arguments, words):
    result = typer.testing.CliRunner().invoke(app, f"serve {arguments}")
    assert words in str(result.exception)
