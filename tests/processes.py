"""Real processes on loopback, for tests and benchmarks."""

import os
import random
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress

import pytest
import redis

COGSERVE = [sys.executable, "-m", "cogserve"]


def cogserve(*arguments, **settings):
    """Run the command line as a user would."""
    environment = {name: value for name, value in os.environ.items() if name != "COGSERVE_TRACEBACK"}
    settings = {"capture_output": True, "text": True, "timeout": 300, **settings}
    settings["env"] = environment | settings.get("env", {})
    return subprocess.run([*COGSERVE, *map(str, arguments)], **settings)


def program(name):
    """The path of a program that the test needs."""
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def self_signed(folder):
    """The paths of a new TLS key and of its certificate for 127.0.0.1."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=cogserve"
    made_for = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *request.split(), *made_for], check=True)
    return key, certificate


def free_port(in_a_row=1):
    """From below the range that the system deals out, so that it is still free when a server comes back."""
    while True:
        first = random.SystemRandom().randrange(20_000, 32_000)
        with suppress(OSError):
            for port in range(first, first + in_a_row):
                socket.create_server(("127.0.0.1", port)).close()
            return first


def wait_until(condition, what, seconds=300):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)
    return result


class Process:
    """A server that can be killed, and started again on the same port."""

    ready = "listening"

    def __init__(self, command, folder, env=None, wait=True):
        self.command, self.env, self.log = [*map(str, command)], os.environ | (env or {}), folder / "log"
        self.start(wait)

    def start(self, wait=True):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(self.command, env=self.env, stdout=log, stderr=log)
        return self.wait() if wait else self

    def wait(self):
        def is_up():
            assert self.process.poll() is None, self.log.read_text()
            return self.ready in self.log.read_text()

        wait_until(is_up, " ".join(self.command))
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        return self.start()


class Service(Process):
    def __init__(self, kind, folder, *arguments, **settings):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        super().__init__([*COGSERVE, "serve", kind, "--port", self.port, *arguments], folder, **settings)


class Redis(Process):
    ready = "Ready to accept connections"

    def __init__(self, folder, *settings):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        durable = ["--dir", folder, "--appendonly", "yes", "--appendfsync", "always", "--save", ""]
        super().__init__(
            [program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, *durable, *settings], folder
        )

    def keys(self):
        with redis.Redis.from_url(self.url, decode_responses=True) as client:
            return sorted(client.keys())
