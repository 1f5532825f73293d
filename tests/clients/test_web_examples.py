"""The examples of agents over HTTP."""

import json
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
from playwright.sync_api import expect

import cogserve
from tests.chromium import chromium, picture
from tests.processes import Process, Service, free_port
from tests.web import Caller

EXAMPLES = Path(__file__).parents[2] / "examples"
TOKEN = "open-sesame"
ENVIRONMENT = {"COGSERVE_TOKEN": TOKEN, "no_proxy": "127.0.0.1"}


class Example(Process):
    ready = "http://127.0.0.1:"


@pytest.fixture(scope="module")
def agents(tmp_path_factory):
    http_port, game_port = free_port(), free_port()
    options = "--http-port", http_port, "--allow-origin", f"http://127.0.0.1:{game_port}"
    service = Service("ibl", tmp_path_factory.mktemp("ibl"), *options, env=ENVIRONMENT, wait=False)
    service.url, service.game_port = f"http://127.0.0.1:{http_port}", game_port
    service.backend = Caller(http_port, TOKEN)
    yield service
    service.kill()


@pytest.fixture
def start_example(agents, tmp_path, request):
    def start(script, *arguments):
        command = [sys.executable, EXAMPLES / script, "--url", agents.url, *arguments]
        example = Example(command, tmp_path, ENVIRONMENT, wait=False)
        request.addfinalizer(example.kill)
        return example

    return start


def test_the_jspsych_game_survives_reloads_and_lost_answers(agents, start_example, tmp_path):
    if not (EXAMPLES / "jspsych" / "node_modules").is_dir():
        pytest.skip("run `npm ci` in examples/jspsych")
    options = "--port", agents.game_port, "--connect", agents.address, "--out", tmp_path / "games"
    backend, faults, sent = start_example("jspsych/backend.py", *options), [], []
    hidden = ["left"] * 4 + ["right", "left"] * 3

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    def see(heading):
        expect(page.get_by_role("heading")).to_contain_text(heading, timeout=60_000)

    def press(label):
        page.get_by_role("button", name=label).dispatch_event("click")

    with chromium() as browser:
        page = browser.new_page(viewport={"width": 320, "height": 568})
        page.on("pageerror", faults.append)
        page.on("request", sent.append)
        agents.wait(), backend.wait()
        page.goto(f"http://127.0.0.1:{agents.game_port}/")
        see("Hide the coin")
        picture(page, "jspsych-welcome")
        press("Begin")
        for number, box in enumerate(hidden, 1):
            see(f"Round {number} of")
            if number in (1, 4):  # the agent has guessed, and the person has yet to hide
                page.reload()
                see(f"Round {number} of")
                picture(page, "jspsych-round")
            press(box)
            see("our coin")
            if number == 3:
                picture(page, "jspsych-outcome")
                page.route("**/Choose", lose_the_answer, times=1)
            page.reload() if number == 6 else press("Continue")
        see("Thank you")
        page.reload()
        see("Thank you")
        picture(page, "jspsych-end")
        assert not faults
        assert all(each.url.startswith(("http://127.0.0.1:", "data:")) for each in sent)
        assert TOKEN not in page.evaluate("sessionStorage.game")
        assert sum(each.url.endswith("/Choose") for each in sent) == len(hidden) + 3

        foreign = browser.new_page()  # the same files, from an origin that is not listed
        foreign.goto(f"http://localhost:{agents.game_port}/style.css")
        attempt = "url => fetch(url, {method: 'POST', body: '{}'}).then(() => 'answered', () => 'blocked')"
        assert foreign.evaluate(attempt, f"{agents.url}/cogserve_api.v1.LiveService/ListAgents") == "blocked"

    (saved,) = (tmp_path / "games").iterdir()
    rounds = json.loads(saved.read_text())
    assert [each["hidden"] for each in rounds] == hidden
    with cogserve.Agent({"kind": "ibl", "default_utility": 1}, name=saved.stem) as undisturbed:
        for last, played in zip(["nowhere", *hidden], rounds, strict=False):
            assert undisturbed.choose(["left", "right"], {"last_hidden": last}) == played["guess"]
            other, found = (
                "left" if played["guess"] == "right" else "right",
                played["guess"] == played["hidden"],
            )
            undisturbed.respond(int(found), forgone={other: int(not found)})
    assert agents.backend.Open(name=saved.stem).status == 404


def test_the_backend_opens_a_handle_on_every_request(agents, start_example, tmp_path):
    port, database = free_port(), tmp_path / "rounds.sqlite"
    backend = start_example("backend/dilemma.py", "--port", port, "--database", database).wait()
    agents.wait()

    def visit(url, **form):
        with build_opener(ProxyHandler({})).open(url, urlencode(form).encode() or None) as response:
            return response.url, response.read().decode()

    people = {visit(f"http://127.0.0.1:{port}/")[0]: move for move in ("cooperate", "defect")}
    with ThreadPoolExecutor(4) as pool:
        for number in range(1, 11):
            double_clicks = [pool.submit(visit, url, round=number, move=people[url]) for url in [*people] * 2]
            for click in double_clicks:
                assert (f"Round {number + 1} of" if number < 10 else "Thank you") in click.result()[1]
            if number == 5:
                backend.restart()

    for url, move in people.items():
        name, payoffs = url.rpartition("/")[2], {"cooperate": (3, 5), "defect": (0, 1)}[move]
        with closing(sqlite3.connect(database)) as stored:
            rounds = stored.execute("SELECT * FROM rounds WHERE participant = ?", [name]).fetchall()
        with cogserve.Agent({"kind": "ibl", "default_utility": 5}, name=name) as undisturbed:
            expected = []
            for number in range(1, 11):
                expected.append((name, number, move, undisturbed.choose(["cooperate", "defect"])))
                undisturbed.respond(payoffs[undisturbed.pending == "defect"])
        assert rounds == expected
        assert agents.backend.Open(name=name).status == 404
