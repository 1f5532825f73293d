"""The pages, in one real Chromium."""

import socket
import threading
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import cogserve
from tests.chromium import PICTURES, chromium, picture
from tests.studies import TOKEN, Visitor

LAYOUT_FAULTS = Path(__file__).with_name("layout_faults.js").read_text()
CODE = "<b>=1+1"
FEATURES = ["x", "velocity", "angle", "angular_velocity"]


class Device(NamedTuple):
    sizes: list[tuple[int, int]]
    has_touch: bool


PHONE = Device([(320, 480), (568, 320), *([(390, 720), (844, 340)] if PICTURES else [])], has_touch=True)
DESKTOP = Device([(1280, 720)], has_touch=False)


class Tab:
    def __init__(self, page, device):
        self.page, self.device, self.last_tap = page, device, (0, -np.inf)

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, target):
        """With a finger or the mouse, and never scrolling a game. The page takes two quick taps for one."""
        target = self.button(target) if isinstance(target, str) else target
        expect(target).to_be_enabled()
        if not self["#game"].is_visible():
            target.scroll_into_view_if_needed()
        box = target.bounding_box()
        spot = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
        if not self.device.has_touch:
            self.page.mouse.click(*spot)
            return
        last, at = self.last_tap
        if is_guarded := "undoable" not in (target.get_attribute("class") or ""):
            time.sleep(max(0, at + 0.52 - time.monotonic()) if np.hypot(*(spot - last)) < 40 else 0)
        self.page.touchscreen.tap(*spot)
        if is_guarded:
            self.last_tap = spot, time.monotonic()

    def look(self, name):
        """At each of the device's sizes."""
        for width, height in [*self.device.sizes[1:], self.device.sizes[0]]:
            self.page.set_viewport_size({"width": width, "height": height})
            faults = self.page.evaluate(LAYOUT_FAULTS)
            picture(self.page, f"{name}-{width}")
            assert not faults, (name, width)

    def draw(self, decks, first=1):
        for number, deck in enumerate(decks, first):
            expect(self["#stage"]).to_contain_text(f"Choice {number} of")
            self.press(deck)


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def tabs(browser):
    """One for each device, used by test after test, since a new one is slow to open."""

    def tab_of(device):
        size = dict(zip(("width", "height"), device.sizes[0], strict=True))
        return Tab(browser.new_context(viewport=size, has_touch=device.has_touch).new_page(), device)

    return {device.has_touch: tab_of(device) for device in (PHONE, DESKTOP)}


@pytest.fixture
def visit(tabs):
    """Goes to a site. No page may raise an error or ask anything of another."""
    faults, urls = [], []

    def note_request(request):
        if not request.url.removeprefix("blob:").startswith(tuple(urls)):
            faults.append(request.url)

    def go(site, query="", device=DESKTOP):
        urls.append(site.url)
        tabs[device.has_touch].page.goto(site.url + query)
        return tabs[device.has_touch]

    def note_error(error):
        faults.append(error)

    for tab in tabs.values():
        tab.page.on("pageerror", note_error)
        tab.page.on("request", note_request)
    yield go
    for tab in tabs.values():
        tab.page.remove_listener("pageerror", note_error)
        tab.page.remove_listener("request", note_request)
        tab.page.goto("about:blank")
    assert not faults


def trials_of(site):
    site.stop()
    return pd.read_parquet(site.folder / "trials.parquet")


def play_iowa(tab):
    tab.draw("AAA")
    expect(tab[".chosen output span"]).to_have_text(["Won 100", "Lost 150"])
    tab.look("iowa")
    tab.draw("D", first=4)
    expect(tab["#score"]).to_have_text("Points 200")
    return list("AAAD")


def play_forgone(tab):
    tab.draw(["<i>"])
    others = ["Would have paid 1,234.5", "Would have paid \N{MINUS SIGN}7"]
    expect(tab[".option output"]).to_have_text(["Won 1", *others])
    tab.look("bandit-forgone")
    tab.draw(["conservatively"], first=2)
    return ["<i>", "conservatively"]


def play_any_open(name, trials):
    def play(tab):
        chosen = []
        for trial in range(trials):
            last_open = tab['.option button[aria-disabled="false"], #continue:visible'].last
            if last_open.get_attribute("id"):  # between blocks
                tab.look(f"{name}-between")
                tab.press("Continue")
                last_open = tab['.option button[aria-disabled="false"]'].last
            if not trial:
                tab.look(name)
            chosen.append(last_open.locator("span").first.text_content())
            tab.press(last_open)
        return chosen

    return play


def play_two_step(tab):
    for ship in ("rocket", "saucer"):
        expect(tab.button(ship)).to_be_enabled()
        if ship == "rocket":
            tab.look("two-step-first")
        tab.press(ship)
        expect(tab["h3"]).to_contain_text("planet")
        tab.press(tab[".option button"].first)
    return list("1121")


def play_go_nogo(tab):
    tab.look("go-nogo-ready")
    tab.press("Start")
    expect(tab[".cue svg"]).to_be_visible()
    if PICTURES:
        tab.look("go-nogo")
    if tab.device.has_touch:
        tab.page.touchscreen.tap(160, 380)
    else:
        tab.page.keyboard.press("Space")
    return ["go", "no_go"]


def play_balls(tab):
    balls = tab[".tray .ball"]
    tab.press(balls.nth(0))
    tab.press(balls.nth(1))
    tab.press(tab[".load .ball"].first)  # and off again
    expect(tab.button("Weigh")).to_be_disabled()
    tab.press("Right pan")
    tab.press(balls.last)
    tab.look("balls")
    tab.press("Weigh")
    expect(tab["#continue"]).to_be_visible()
    was_level = tab["#message"].text_content() == "The pans balance."
    tab.press("Continue")
    expect(tab["#stage"]).to_contain_text("Weighing 2 of 2")
    balls.evaluate_all("balls => balls.forEach((ball) => ball.click())")  # a full pan hands on to the other
    tab.press("Weigh")
    return ["1U v 1U", "6U v 4U+2N" if was_level else "1HN+1LN+4N v 6N"]


def play_boolean(tab):
    chosen = []
    for question in (1, 2):
        expect(tab["#stage"]).to_have_text(f"Question {question} of 2")
        chosen.append(str(tab[".lamp.on"].count() % 2))
        tab.press(chosen[-1])
    expect(tab["#score"]).to_have_text("Points 2")
    return chosen


def play_cartpole(tab):
    tab.look("cartpole-ready")
    tab["#speed"].fill("1")
    if tab.device.has_touch:
        tab.press("Start")
        box, touch = tab.button("Push left").bounding_box(), tab.page.context.new_cdp_session(tab.page)
        finger = {"x": box["x"] + 20, "y": box["y"] + 20}
        touch.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [finger]})
        expect(tab["#message"]).to_have_text("The pole fell.")
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    else:
        tab.page.keyboard.press("Space")
        tab.page.keyboard.down("ArrowLeft")
        expect(tab["#message"]).to_have_text("The pole fell.")
        tab.page.keyboard.up("ArrowLeft")
    return ["left"]


def bandit(**fields):
    return {"task": {"kind": "bandit", **fields}}


def arms(*labels, **own):
    return {label: {"mean": number, "sd": 1, **own} for number, label in enumerate(labels)}


GAMES = {
    "iowa": ({"task": {"kind": "iowa", "trials": 4}}, play_iowa),
    "bandit-forgone": (
        bandit(
            trials=2,
            forgone=True,
            options={"<i>": {"mean": 1}, "conservatively": {"mean": 1234.5}, "a long shot": {"mean": -7}},
        ),
        play_forgone,
    ),
    "bandit-subsets": (
        bandit(
            trials=2, offered=3, feedback=0.5, options=arms(*"ABCDEF", attributes={"size": 3, "price": 12.5})
        ),
        play_any_open("bandit-subsets", 2),
    ),
    "bandit-stimuli": (
        bandit(
            trials=2,
            forced=1,
            stimuli={"rhinoceros": arms("approach", "avoid"), "cat": arms("approach", "avoid")},
        ),
        play_any_open("bandit-stimuli", 2),
    ),
    "bandit-set-sizes": (
        bandit(trials=1, set_sizes=[2, 3], options=arms(*"JKL")),
        play_any_open("bandit-set-sizes", 2),
    ),
    "bandit-twelve": (bandit(trials=1, options=arms(*"ABCDEFGHIJKL")), play_any_open("bandit-twelve", 1)),
    "two_step": ({"task": {"kind": "two_step", "trials": 2}}, play_two_step),
    "go_nogo": (
        {"task": {"kind": "go_nogo", "trials": 2}, "response_seconds": 3 if PICTURES else 0.8},
        play_go_nogo,
    ),
    "balls": ({"task": {"kind": "balls", "weighings": 2}, "test": 1}, play_balls),
    "boolean": ({"task": {"kind": "boolean", "function": "parity"}, "test": 2}, play_boolean),
    "cartpole": ({"task": {"kind": "cartpole"}, "practice": 0}, play_cartpole),
}


@pytest.mark.parametrize("game", GAMES)
def test_a_task_is_played_on_a_phone_and_a_desktop(game, start_site, visit):
    spec, play = GAMES[game]
    site, chosen, played = start_site(spec | {"feedback_seconds": 0}), {}, []
    for code, device in (("phone", PHONE), ("desktop", DESKTOP)):
        played.append(tab := visit(site, f"?participant={code}", device))
        expect(tab["#briefing"]).to_be_visible()
        if PICTURES:
            tab.look(f"{game}-instructions")
        tab.press("Begin")
        chosen[code] = play(tab)
    for tab in played:
        expect(tab["#continue"]).to_be_focused()
        tab.look(f"{game}-end")
        tab.press("Continue")
        expect(tab["#done"]).to_be_visible()
    trials = trials_of(site)
    if game == "cartpole":
        trials = trials[trials.choice != "none"].drop_duplicates(["participant", "choice"])
    assert trials.groupby("participant").choice.agg(list).to_dict() == chosen
    assert ((trials.response_time > 0) == (trials.choice != "no_go")).all()
    if PICTURES or game in ("bandit-subsets", "two_step", "go_nogo", "balls", "cartpole"):
        tab = visit(start_site(), device=PHONE)
        tab["#showing"].select_option(index=0)
        tab["#speed"].evaluate("(speed) => Object.assign(speed, { max: 50, value: 50 })")
        tab.press("Play")
        last_words = {"balls": "ball", "cartpole": "fell"}.get(game, "last choice")
        expect(tab["#message"]).to_contain_text(last_words)
        tab.look(f"{game}-watched")


STUDY = {
    "name": "A study of <b>choice</b>",
    "task": {"kind": "iowa", "trials": 2},
    "conditions": {"short": {"instructions": "Draw <i>two</i> cards.\n\nThat is all."}},
    "consent": "We record your choices, and how long each takes.\n\nYou may stop at any time.",
    "id_parameter": "PID",
    "completion_code": "C0FFEE42",
    "completion_link": "https://recruiter.example/done?id={id}",
}


def test_a_study_from_its_link_to_the_researchers_download(start_site, visit, tmp_path):
    site = start_site(STUDY, online=True)
    tab = visit(site, "?PID=unwilling", PHONE)
    expect(tab["#consent-text p"]).to_have_count(2)
    tab.look("consent")
    tab.press("I do not agree")
    expect(tab["#declined"]).to_be_visible()
    tab.look("declined")

    tab = visit(site, "?PID={{%25PID%25}}", PHONE)
    expect(tab["#code"]).to_be_focused()
    tab.look("code")
    tab["#code"].fill(CODE)
    for _ in range(3):  # a quick second Enter neither locks anybody out nor agrees for them
        tab.page.keyboard.press("Enter")
    expect(tab["#consent"]).to_be_visible()
    tab.page.keyboard.press("Enter")
    tab.press("I agree")
    expect(tab["#instructions p"]).to_have_text(["Draw <i>two</i> cards.", "That is all."])
    tab.press("Begin")
    tab.draw("A")
    expect(tab["#stage"]).to_have_text("Choice 2 of 2")
    link = tab.page.url.removeprefix(site.url)

    other = visit(site, link)
    expect(other["#reason"]).to_contain_text("began in another browser")
    other.look("halted")
    researcher = visit(site, "researcher")
    for token, shown in (("a guess", "#problem"), (TOKEN, "#progress")):
        researcher["#token"].fill(token)
        researcher.page.keyboard.press("Enter")
        expect(researcher[shown]).to_be_visible()
        researcher.look(f"researcher-{shown[1:]}")
    expect(researcher["#conditions td"]).to_have_text(["short", "0", "1", "0", "0"])
    expect(researcher["#participants td"].first).to_have_text(CODE)
    with researcher.page.expect_download() as download:
        researcher.press("recording.zip")
    with zipfile.ZipFile(download.value.path()) as archive:
        archive.extractall(tmp_path)
    assert pd.read_parquet(tmp_path / "recording" / "trials.parquet").choice.tolist() == ["A"]
    researcher.page.route(
        "**/files/*", lambda route: route.fulfill(status=500, json={"error": "No room."}), times=1
    )
    researcher.press("recording.zip")
    expect(researcher["#problem"]).to_have_text("No room.")
    researcher.page.route(
        "**/progress", lambda route: route.fulfill(json=route.fetch().json() | {"name": "Later"}), times=1
    )
    expect(researcher["#title"]).to_have_text("Later: progress", timeout=30_000)
    expect(researcher["#problem"]).to_have_text("No room.")  # the page has refreshed itself since
    researcher.press("Release")
    expect(researcher.button("Release")).to_have_count(0)

    other = visit(site, link)
    expect(other["#briefing-title"]).to_have_text("Welcome back")
    other.press("Carry on")
    other.draw("B", first=2)
    other.press("Continue")
    for _ in range(2):
        expect(other["#completion-code"]).to_have_text("C0FFEE42")
        onward = "https://recruiter.example/done?id=%3Cb%3E%3D1%2B1"
        expect(other["#completion-link"]).to_have_attribute("href", onward)
        other.page.reload()
    expect(other["#done"]).to_be_visible()
    Tab(other.page, PHONE).look("done")
    other.page.set_viewport_size({"width": 1280, "height": 720})
    assert trials_of(site).choice.tolist() == ["A", "B"]
    assert "unwilling" not in "".join(path.read_text(errors="replace") for path in site.folder.iterdir())


def test_each_press_is_one_choice_and_the_focus_is_never_lost(start_site, visit):
    site = start_site({"task": {"kind": "iowa", "trials": 4}})
    tab = visit(site, "?participant=p")
    page = tab.page

    def double_click(first, second, shown_between):
        """The second click lands on whatever has come under the pointer."""
        tab.press(first)
        expect(tab["#stage"]).to_contain_text(shown_between)
        box = tab.button(second).bounding_box()
        page.mouse.move(box["x"] + 20, box["y"] + 20)
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)

    double_click("Begin", "B", "Choice 1 of")
    double_click("A", "A", "Choice 2 of")
    tab.button("C").focus()
    for _ in range(5):
        page.keyboard.down("Enter")
        expect(tab["#stage"]).to_contain_text("Choice 3 of")
    page.keyboard.up("Enter")
    expect(tab[".chosen button"]).to_be_focused()
    expect(tab[".chosen button"]).to_have_css("outline-color", "rgb(28, 36, 48)")
    tab.look("focus-on-the-chosen")

    site.stop()  # the page keeps a choice until the server is back
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    if PICTURES:
        expect(tab["#offline"]).to_be_visible()
        tab.look("reconnecting")
    site.start()
    tab.draw("D", first=4)
    expect(tab["#continue"]).to_be_focused()
    assert trials_of(site).choice.sum() == "ACDD"


def test_go_nogo_waits_for_somebody_who_looks_away(start_site, visit):
    site = start_site(
        {"task": {"kind": "go_nogo", "trials": 1}, "feedback_seconds": 0, "response_seconds": 30}
    )
    tab = visit(site, "?participant=p")
    tab.press("Begin")
    tab.press("Start")
    expect(tab[".cue svg"]).to_be_visible()
    tab.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(tab["#message"]).to_contain_text("paused")
    assert not (site.folder / "journal.jsonl").exists()


class SlowNetwork:
    """Passes connections on to a site, with all that is sent held back by half the delay each way."""

    def __init__(self, site, seconds):
        self.site, self.seconds, self.listener = site, seconds, socket.create_server(("127.0.0.1", 0))
        self.url, self.sockets = f"http://127.0.0.1:{self.listener.getsockname()[1]}/", [self.listener]
        self._run(self._accept)

    def close(self):
        for each in self.sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _run(self, work, *arguments):
        def quietly():
            with suppress(OSError):
                work(*arguments)

        threading.Thread(target=quietly, daemon=True).start()

    def _accept(self):
        while True:
            self.sockets.append(near := self.listener.accept()[0])
            self._run(self._connect, near)

    def _connect(self, near):
        try:
            self.sockets.append(far := socket.create_connection(("127.0.0.1", self.site.port)))
        except OSError:
            return near.shutdown(socket.SHUT_RDWR)
        for source, target in ((near, far), (far, near)):
            self._run(self._hold, source, held := SimpleQueue())
            self._run(self._deliver, held, target)
        return None

    def _hold(self, source, held):
        with suppress(OSError):
            while data := source.recv(65536):
                held.put((time.monotonic() + self.seconds / 2, data))
        held.put(None)

    def _deliver(self, held, target):
        for due, data in iter(held.get, None):
            time.sleep(max(0, due - time.monotonic()))
            target.sendall(data)
        target.shutdown(socket.SHUT_RDWR)


# A simulated player, who looks at each state as it is drawn, and notes when that was.
PLAYER = """async () => {
  const { default: CartPole } = await import("/page/scenes/cartpole.js");
  const draw = CartPole.prototype.draw;
  window.seen = [];
  CartPole.prototype.draw = function (cart, push) {
    const isStep = push && cart !== this.drawn[0];
    draw.call(this, cart, push);
    if (isStep) seen.push({ ...cart, at: performance.now() / 1000 });
    const lean = cart.angle + 0.3 * cart.angular_velocity;
    const [hold, release] = lean > 0 ? ["Right", "Left"] : ["Left", "Right"];
    dispatchEvent(new KeyboardEvent("keyup", { key: `Arrow${release}` }));
    dispatchEvent(new KeyboardEvent("keydown", { key: `Arrow${hold}` }));
  };
}"""


def test_cartpole_is_smooth_over_a_slow_network_and_the_table_is_what_was_seen(start_site, visit, request):
    site = start_site({"task": {"kind": "cartpole", "max_steps": 120}, "practice": 1, "speed": 0.5})
    request.addfinalizer((network := SlowNetwork(site, 0)).close)
    tab = visit(network, "?participant=p")
    tab.press("Begin")
    tab["#speed"].fill("1")
    tab.page.evaluate(PLAYER)
    network.seconds = 0.15
    tab.press("Start")
    tab.page.wait_for_function("() => seen.length > 30")
    tab.page.evaluate("for (const until = performance.now() + 300; performance.now() < until; );")  # a hiccup
    site.stop()
    site.start()
    expect(tab["#message"]).to_contain_text("Time is up")
    seen = pd.DataFrame(tab.page.evaluate("seen"))

    network.seconds = 0
    tab.page.evaluate("sessionStorage.clear()")
    tab.page.reload()
    tab.press("Carry on")
    expect(tab["#speed-shown"]).to_have_text("100%")

    trials = trials_of(site)
    assert (len(trials), set(trials.speed)) == (120, {1})
    np.testing.assert_allclose(trials[FEATURES][1:], seen[FEATURES][:-1], rtol=0, atol=1e-9)
    assert np.median(np.abs(trials.response_time[1:].to_numpy() - np.diff(seen["at"]))) < 0.002
    assert trials.response_time.max() > 0.3
    assert trials.response_time.quantile(0.8) < 0.075  # half the delay, which no step waited for


def test_watching_lists_newcomers_conditions_and_unfinished_games(start_site, visit):
    site = start_site({"task": {"kind": "iowa", "trials": 2}, "conditions": {"<u>": {}}}, online=True)
    tab = visit(start_site())
    expect(tab["#problem"]).to_contain_text("Nothing has been recorded")
    Visitor(site, "keen").play("AB")
    Visitor(site, CODE).play("C")
    site.stop()
    listed = ["keen (<u>): test, episode 1", f"{CODE} (<u>): test, episode 1, unfinished"]
    expect(tab["#showing option"]).to_have_text([f"Participant {each}" for each in listed])
    tab["#showing"].select_option(index=1)
    tab.press("Play")
    expect(tab["#message"]).to_have_text("Unfinished: the recording stops after 1 choice.")
    tab.look("watch-unfinished")


def test_a_trained_agent_is_watched(start_site, visit, tmp_path):
    task = {
        "kind": "bandit",
        "trials": 3,
        "forgone": True,
        "options": {"few": {"mean": 1}, "many": {"mean": 7}},
    }
    spec = {"participants": 2, "agent": {"kind": "ibl"}, "task": task, "sweep": {"agent.decay": [0.5, 1]}}
    cogserve.run(spec, tmp_path / "out", report=False)
    tab = visit(start_site())
    tab["#showing"].select_option(label="Participant 2 (decay=1.0): the trained agent")
    tab.press("Play")
    tab["#speed"].fill("2")
    expect(tab["#message"]).to_have_text("That was the last choice.")
    expect(tab["#score"]).to_have_text("Points 21")
