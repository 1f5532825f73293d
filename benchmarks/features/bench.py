"""What the cases share: a clock, a scratch folder, and servers that start when they are first needed."""

import json
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import cogserve
from benchmarks.meters import cpu_seconds, python
from tests.processes import Process, Redis, Service, free_port

PYTHON, COMMAND, GRPC = "Python", "command", "gRPC"
LEAST_SECONDS = 0.5

SCRIPT = "import io, pandas, scipy.optimize, matplotlib.pyplot as p; p.plot([1]); p.savefig(io.BytesIO())"
"""A command starts Python and writes a report. So beside one, a function is also charged for this."""


class Case(NamedTuple):
    """Each function does the whole job, and gives its CPU seconds."""

    feature: str
    size: str
    baseline: str
    theirs: Callable[[], float]
    interfaces: dict[str, Callable[[], float]]


def seconds(work, servers=(), times=1):
    """Of doing the work so many times. Quick work is repeated, for the sake of the clock."""
    spent = []
    while sum(spent) < LEAST_SECONDS:
        spent.append(cpu_seconds(work, servers))
    return times * sum(spent) / len(spent)


def timer(work, *arguments, times=1):
    return partial(seconds, partial(work, *arguments), times=times)


class Bench(ExitStack):
    def __init__(self):
        super().__init__()
        self._root, self._services = self.enter_context(tempfile.TemporaryDirectory()), {}

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self._root))

    def file(self, spec):
        (path := self.folder() / "spec.json").write_text(json.dumps(spec))
        return path

    def kept(self, server):
        self.callback(server.kill)
        return server

    def service(self, kind, *options, **settings):
        if (key := (kind, *options)) not in self._services:
            self._services[key] = self.kept(Service(kind, self.folder(), *options, **settings))
        return self._services[key]

    @cached_property
    def redis(self):
        return self.kept(Redis(self.folder()))

    @cached_property
    def echo(self):
        ports, folder = (free_port(), free_port()), self.folder()
        script = Path(__file__).parents[1] / "peers/echo.py"
        server = self.kept(
            Process([sys.executable, script, *ports, self.redis.url, folder / "bodies"], folder)
        )
        server.address, server.url = f"127.0.0.1:{ports[0]}", f"http://127.0.0.1:{ports[1]}/"
        return server

    @cached_property
    def script_seconds(self):
        return min(cpu_seconds(partial(python, "-c", SCRIPT)) for _ in range(3))

    def interfaces(self, verb, spec, services, plugin=None):
        """Of `run`, `fit` or `recover`. `spec` gives the spec, so that its files are made only if needed."""
        call, options = getattr(cogserve, verb), ["--plugin", plugin] if plugin else []

        def served():
            servers = {kind: self.service(kind, *options) for kind in services}
            connect = {kind: server.address for kind, server in servers.items()}
            return seconds(partial(call, spec(), connect=connect), list(servers.values()))

        def command():
            words = verb, self.file(spec()), "--workers", 1, *options
            return seconds(lambda: python("-m", "cogserve", *words, "--out", self.folder()))

        return {PYTHON: lambda: seconds(partial(call, spec())), GRPC: served, COMMAND: command}
