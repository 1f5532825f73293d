"""Live agents on a server, and a recorder, beside servers that only echo as many calls."""

import asyncio
import subprocess
from functools import partial
from pathlib import Path
from uuid import uuid4

import aiohttp
import grpc

from benchmarks import study
from benchmarks.features import live
from benchmarks.features.bench import GRPC, Case, seconds
from benchmarks.meters import cpu_seconds, served_seconds
from tests.processes import free_port
from tests.studies import Command

TOKEN, ORIGIN = "for-the-benchmark", "https://study.example"
ADMIN = {"Authorization": f"Bearer {TOKEN}"}
PORTS = {durable: free_port() for durable in (False, True)}


def agent_over_grpc(bench, trials):
    server = bench.service("ibl")
    return seconds(partial(live.play, partial(live.ours, server.address), trials), [server])


def echo_over_grpc(bench, trials):
    with grpc.insecure_channel(bench.echo.address) as channel:
        echo = channel.unary_unary("/Bare/Echo")
        return seconds(lambda: [echo(bytes(40)) for _ in range(2 * trials + 2)], [bench.echo])


def in_node(kind, server, trials):
    """Node's own start is left out."""
    games, before = 2000 // trials, served_seconds([server])
    words = ["node", Path(__file__).with_name("games.mjs"), kind, server.address, games, trials]
    return (float(subprocess.check_output([*map(str, words)])) + served_seconds([server]) - before) / games


async def page(session, url_of, trials):
    """It is given its agent's key, and then sends each result with the next question."""

    async def post(method, body, headers):
        async with session.post(url_of(method), json=body, headers=headers) as response:
            return await response.json()

    request = {"name": uuid4().hex, "options": live.OPTIONS}
    opened = await post("Open", {"name": request["name"], "spec": {"kind": "ibl", **live.SETTINGS}}, ADMIN)
    headers = {"Authorization": f"Bearer {opened.get('key')}", "Origin": ORIGIN}
    for sequence in range(1, trials + 1):
        reply = await post("Choose", request | {"sequence": sequence}, headers)
        request["result"] = {"reward": live.payoff(reply.get("choice"))}


def pages(url_of, servers, count, trials):
    async def at_once():
        await asyncio.gather(*(page(session, url_of, trials) for _ in range(count)))

    async def connect():
        return aiohttp.ClientSession(raise_for_status=True)

    with asyncio.Runner() as runner:
        session = runner.run(connect())
        try:
            return seconds(lambda: runner.run(at_once()), servers)
        finally:
            runner.run(session.close())


def agent_over_http(bench, durable, count, trials):
    options = ["--http-port", PORTS[durable], "--allow-origin", ORIGIN]
    options += ["--redis", bench.redis.url] * durable
    servers = [bench.service("ibl", *options, env={"COGSERVE_TOKEN": TOKEN}), bench.redis]
    url = f"http://127.0.0.1:{PORTS[durable]}/cogserve_api.v1.LiveService/"
    return pages(lambda method: url + method, servers, count, trials)


def echo_over_http(bench, keeper, count, trials):
    return pages(lambda _: bench.echo.url + keeper, [bench.echo, bench.redis], count, trials)


def recording(bench, count, trials):
    """After a first participant, who pays for the recorder's imports."""
    load, folder = study.bandit(trials, pause=0)._replace(reloads=0), bench.folder()
    server = bench.kept(
        Command(folder, "record", bench.file(load.spec), "--out", folder / "out", online=True)
    )

    async def take_part(numbers):
        await asyncio.gather(*(study.Participant(number, server.url, load).take_part() for number in numbers))

    asyncio.run(take_part([0]))
    spent = cpu_seconds(lambda: asyncio.run(take_part(range(1, count + 1))), [server])
    server.stop()
    return spent


def cases(bench):
    for trials in (20, 1000):
        size, ours = f"{trials:,} trials", partial(agent_over_grpc, bench, trials)
        yield Case("served", size, "an echo", partial(echo_over_grpc, bench, trials), {GRPC: ours})
        ours = {"Node": lambda trials=trials: in_node("agent", bench.service("ibl"), trials)}
        yield Case("served", size, "an echo", lambda trials=trials: in_node("echo", bench.echo, trials), ours)
    for load in ((1, 40), (50, 40)):
        size = "{} at once x {} trials".format(*load)
        plain, durable = (partial(agent_over_http, bench, each, *load) for each in (False, True))
        for feature, baseline, keeper, ours in (
            ("served", "an echo", "echo", plain),
            ("served: durable", "an echo that stores in Redis", "redis", durable),
            ("recording", "an echo that syncs a file", "file", partial(recording, bench, *load)),
        ):
            yield Case(feature, size, baseline, partial(echo_over_http, bench, keeper, *load), {"HTTP": ours})
