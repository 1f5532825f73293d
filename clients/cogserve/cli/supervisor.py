"""`cogserve up`: every service as a child process."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

from cogserve.transport.connections import Remote, patiently
from cogserve_api.addresses import join_address
from cogserve_api.errors import Unavailable
from cogserve_specs import plugins
from cogserve_specs.kinds import SERVICES

_START_SECONDS = 900  # on a first start, all six compile at once
_SERVE = (sys.executable, "-m", "cogserve", "serve")
_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def run_all(host: str, first_port: int, redis_url: str | None) -> None:
    # The URL may hold a password, which other users could read on a command line.
    environment = os.environ | ({"COGSERVE_REDIS_URL": redis_url} if redis_url else {})
    ports = {service: port for port, service in enumerate(SERVICES, first_port)}
    addresses = {service: join_address(_WILDCARDS.get(host, host), port) for service, port in ports.items()}
    own_kinds = [f"--plugin={path}" for path in plugins.loaded_paths()]
    children: dict[str, subprocess.Popen[bytes]] = {}
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            for service, port in ports.items():
                command = [*_SERVE, service, "--host", host, "--port", str(port), *own_kinds]
                children[service] = subprocess.Popen(command, env=environment)
            for service, address in addresses.items():
                patiently(Remote(service, address).greet, _START_SECONDS, lambda: _pause(children))
            flags = " ".join(f"--connect {service}={address}" for service, address in addresses.items())
            print(f"All services are up; Ctrl-C stops them. To use them, add:\n  {flags}", flush=True)
            while True:
                _pause(children)
    finally:
        for child in children.values():
            child.terminate()
        for child in children.values():
            child.wait()


def _pause(children: dict[str, subprocess.Popen[bytes]]) -> None:
    time.sleep(0.2)
    for service, child in children.items():
        if child.poll() is not None:
            raise Unavailable(
                f"the {service} service stopped with status {child.returncode}, so all are stopping"
            )
