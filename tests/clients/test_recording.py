"""The page, in a real Chromium. Set COGSERVE_SCREENSHOTS to a folder to keep a picture of each screen."""

import http.client
import os
import signal
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import cogserve
from tests.processes import COGSERVE, Process, free_port, program, wait_until
from tests.processes import cogserve as command

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
CODE = "<b>=1+1"


class Site(Process):
    ready = "Ctrl-C stops"

    def __init__(self, folder, *arguments):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        super().__init__([*COGSERVE, *arguments, "--port", self.port], folder)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(30) == 0


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a tab. No page may raise an error or ask anything of another site."""
    context, faults = browser.new_context(viewport={"width": 1000, "height": 720}), []

    def open_tab(site):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(site.url) or faults.append(request.url))
        page.goto(site.url)
        return page

    yield open_tab
    context.close()
    assert not faults


@pytest.fixture
def start_site(tmp_path_factory, request):
    def start(*arguments):
        site = Site(tmp_path_factory.mktemp("site"), *arguments)
        request.addfinalizer(site.kill)
        return site

    return start


def picture(page, name):
    if folder := os.environ.get("COGSERVE_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png")


def join(page, code):
    page.fill("#code", code)
    page.keyboard.press("Enter")


def draw(page, decks, first=1):
    for number, deck in enumerate(decks, first):
        expect(page.locator("#stage")).to_contain_text(f"Choice {number} of")
        page.get_by_role("button", name=deck, exact=True).click()


def test_cartpole_played_with_keys_primes_ibl_and_dqn(tmp_path, start_site, visit):
    (tmp_path / "spec.yaml").write_text("task: {kind: cartpole}\npractice: 2\n")
    site = start_site("record", tmp_path / "spec.yaml", "--out", tmp_path / "out")
    page = visit(site)
    expect(page.locator("#instructions")).to_contain_text("2 practice rounds, then 1 test round")
    picture(page, "cartpole-welcome")
    join(page, CODE)
    for key in ("ArrowLeft", None, "ArrowRight"):
        expect(page.locator("#message")).to_contain_text("to start")
        picture(page, "cartpole-ready")
        page.locator("#speed").fill("0.5" if key else "2")
        page.keyboard.press("Space")
        if key:
            expect(page.locator("#score")).not_to_have_text("Score 0.000")
            page.keyboard.down(key)
        expect(page.locator("#message")).to_contain_text("to go on")
        picture(page, "cartpole-fallen")
        page.keyboard.up(key or "Shift")
        page.keyboard.press("Space")
    expect(page.locator("#who")).to_have_text(CODE)
    picture(page, "done")

    trials = pd.read_parquet(tmp_path / "out" / "trials.parquet")
    played = trials.groupby(["phase", "episode"])
    assert played.choice.unique().map(list).tolist() == [["none", "left"], ["none"], ["none", "right"]]
    assert played.speed.max().tolist() == [0.5, 2, 0.5]
    assert played.terminated.last().all()
    assert (trials.response_time > 0).all()
    simulated = cogserve.run(
        {"participants": 1, "task": {"kind": "cartpole"}, "agent": {"kind": "random"}}
    ).trials
    assert list(trials.columns) == [*simulated.columns, "response_time", "speed"]

    # This player held each key until the cart sped that way, and so do agents that copy everything.
    priming = {"demonstrations": [str(tmp_path / "out" / "trials.parquet")], "priming": {"combine": "all"}}
    for kind in ("ibl", "dqn"):
        agent = cogserve.Agent({"task": {"kind": "cartpole"}, "agent": {"kind": kind, **priming}})
        copied = []
        for row in trials[trials.choice != "none"].to_dict("records"):
            seen = {name: row[name] for name in ("x", "velocity", "angle", "angular_velocity")}
            copied.append(agent.choose(observation=seen) == row["choice"])
            agent.skip()
        assert sum(copied) > 0.75 * len(copied), (kind, copied)

    watching = visit(start_site("watch", tmp_path / "out"))
    watching.select_option("#showing", label=f"Participant {CODE}: test, episode 1")
    watching.get_by_role("button", name="Play").click()
    expect(watching.locator("#message")).to_have_text("The pole fell.")
    expect(watching.locator("#stage")).to_contain_text(f"of {played.size().iloc[-1]}")


def test_iowa_survives_a_closed_tab_and_a_crash_and_can_be_fitted(tmp_path, start_site, visit, served):
    (tmp_path / "spec.yaml").write_text("task: {kind: iowa, trials: 14}\n")
    out, remote = tmp_path / "out", f"environment={served('environment')['environment']}"
    site = start_site("record", tmp_path / "spec.yaml", "--out", out, "--connect", remote)
    page = visit(site)
    expect(page.locator("#instructions")).to_contain_text("14 cards")
    picture(page, "iowa-welcome")
    join(page, CODE)
    draw(page, "AAA")
    expect(page.locator(".chosen output")).to_have_text("Won 100\nLost 150")
    picture(page, "iowa")
    page.close()
    site.restart()

    page = visit(site)
    join(page, CODE)
    expect(page.locator("#score")).to_have_text("Points 150")
    draw(page, "AABBCDDDDDD", first=4)
    page.get_by_role("button", name="Continue").click()
    expect(page.locator("#done")).to_be_visible()
    for code in ("../x", "=1+1"):
        page = visit(site)
        join(page, code)
        draw(page, "BCDD")
        expect(page.locator("#stage")).to_contain_text("Choice 5")
    for code, complaint in ((CODE, "finished already"), ("../x", "another tab")):
        page = visit(site)
        join(page, code)
        expect(page.locator("#problem")).to_contain_text(complaint)
    picture(page, "refused")
    site.stop()

    trials = pd.read_parquet(out / "trials.parquet")
    assert trials.groupby("participant", sort=False).choice.sum().to_dict() == {
        CODE: "AAAAABBCDDDDDD",
        "../x": "BCDD",
        "=1+1": "BCDD",
    }
    assert trials.loss[:5].tolist() == [0, 0, -150, 0, -300]
    assert {path.name for path in tmp_path.rglob("*")} == {
        "spec.yaml",
        "out",
        "run.json",
        "journal.jsonl",
        "trials.parquet",
        "episodes.csv",
    }
    assert (
        command(
            "fit", out / "trials.parquet", "--task", "iowa", "--models", "wsls", "--out", tmp_path / "fit"
        ).returncode
        == 0
    )
    for table in (out / "episodes.csv", tmp_path / "fit" / "fits.csv"):
        assert set(pd.read_csv(table).participant) == {CODE, "../x", "'=1+1"}
    assert "<b>" not in (tmp_path / "fit" / "report.html").read_text()


def test_a_bandit_shows_forgone_payoffs_and_a_trained_agent(tmp_path, start_site, visit):
    spec = "participants: 2\nagent: {kind: ibl}\ntask: {kind: bandit, trials: 5, forgone: true, options: "
    (tmp_path / "spec.yaml").write_text(spec + "{<i>: {mean: 1}, plenty: {mean: 7}}}\n")
    page = visit(start_site("record", tmp_path / "spec.yaml", "--out", tmp_path / "out"))
    join(page, "p1")
    draw(page, ["<i>"])
    expect(page.locator(".option output")).to_have_text(["Won 1", "Would have paid 7"])
    picture(page, "bandit")

    cogserve.run(tmp_path / "spec.yaml", tmp_path / "run", report=False)
    page = visit(start_site("watch", tmp_path / "run"))
    page.select_option("#showing", label="Participant 2: the trained agent")
    page.locator("#speed").fill("2")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#message")).to_have_text("That was the last choice.")
    expect(page.locator("#score")).to_have_text("Points 35")
    picture(page, "watch")


def test_other_origins_are_refused_and_other_results_are_kept(tmp_path, start_site):
    site = start_site("record", "play-iowa", "--out", tmp_path)

    def status(path, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", site.port)
        connection.request("GET", path, headers=headers)
        with connection.getresponse() as response:
            connection.close()
            return response.status

    assert status("/setup") == 200
    assert status("/setup", Host="elsewhere.example") == 403
    assert status("/play?code=x", Origin="http://elsewhere.example") == 403
    assert status("/play?code=x", Origin="http://127.0.0.1:1") == 403
    assert status("/page/../logbook.py") in (403, 404)
    refused = command("record", "play-cartpole", "--out", tmp_path, "--port", 0)
    assert (refused.returncode, "another spec" in refused.stderr) == (2, True)


def test_a_recording_has_one_writer_which_fails_if_its_tables_are_behind(tmp_path, start_site, visit):
    site = start_site("record", "play-iowa", "--out", tmp_path)
    second = command("record", "play-iowa", "--out", tmp_path, "--port", 0)
    assert (second.returncode, "another cogserve is writing" in second.stderr) == (2, True)
    (tmp_path / "episodes.csv").mkdir()
    page = visit(site)
    join(page, "p")
    draw(page, "AB")
    wait_until(lambda: "cannot update" in site.log.read_text(), "a failed write")
    site.process.send_signal(signal.SIGINT)
    assert site.process.wait(30) == 1
    assert "the same command rebuilds the tables" in site.log.read_text()
    (tmp_path / "episodes.csv").rmdir()
    site.start().stop()
    assert pd.read_csv(tmp_path / "episodes.csv").steps.tolist() == [2]


def test_only_choices_that_somebody_made_are_recorded(tmp_path, start_site, visit):
    site = start_site("record", "play-iowa", "--out", tmp_path)
    page = visit(site)
    stage = page.locator("#stage")

    def double_click(first, second, shown_between):
        """The second click lands on whatever has come under the pointer."""
        first.click()
        expect(stage).to_contain_text(shown_between)
        box = second.bounding_box()
        page.mouse.move(box["x"] + 20, box["y"] + 20)
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)

    deck = {name: page.get_by_role("button", name=name, exact=True) for name in ("Begin", *"ABCD")}
    page.fill("#code", "p")
    double_click(deck["Begin"], deck["B"], "Choice 1 of")
    double_click(deck["A"], deck["A"], "Choice 2 of")
    deck["C"].focus()
    for _ in range(10):
        page.keyboard.down("Enter")
        expect(stage).to_contain_text("Choice 3 of")
    page.keyboard.up("Enter")
    draw(page, "DD", first=3)
    expect(stage).to_contain_text("Choice 5 of")
    site.stop()
    assert pd.read_parquet(tmp_path / "trials.parquet").choice.sum() == "ACDD"


def test_a_slowed_game_shows_in_its_response_times(tmp_path, start_site, visit):
    (tmp_path / "spec.yaml").write_text("task: {kind: cartpole}\npractice: 0\n")
    site = start_site("record", tmp_path / "spec.yaml", "--out", tmp_path / "out")
    page = visit(site)
    join(page, "p")
    expect(page.locator("#message")).to_contain_text("to start")
    site.process.send_signal(signal.SIGSTOP)
    page.keyboard.press("Space")
    page.wait_for_timeout(1500)
    site.process.send_signal(signal.SIGCONT)
    page.keyboard.down("ArrowLeft")
    expect(page.locator("#message")).to_contain_text("to go on")
    site.stop()
    assert pd.read_parquet(tmp_path / "out" / "trials.parquet").response_time.sum() > 1.5
