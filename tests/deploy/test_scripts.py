"""`deploy/up` and `deploy/run`, with stand-ins that print what compose and the client would be given."""

import json
import os
import shutil
import stat
import subprocess

import pytest

from tests.deploy.test_compose import DEPLOY
from tests.processes import program


@pytest.fixture
def script(tmp_path):
    shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns(".env"))
    stand_ins = {
        "docker": f"exec {program('docker-compose')} config --format json",
        "cogserve": 'printf "%s\\n" "$COGSERVE_TOKEN" "$@"',
    }
    for name, line in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    return lambda name, exported: subprocess.check_output(
        [tmp_path / "deploy" / name], env={"PATH": path, **exported}, text=True
    )


@pytest.mark.parametrize(
    "written", [None, "", "IBL_PORT=6001", "COGSERVE_TOKEN=\nIBL_PORT=6001\n", "COGSERVE_TOKEN=old\n"]
)
@pytest.mark.parametrize(
    "exported", [{}, {"COGSERVE_TOKEN": ""}, {"COGSERVE_TOKEN": "a b;`c`#", "IBL_PORT": "6002"}]
)
def test_run_uses_the_token_and_ports_that_up_gave_the_services(script, tmp_path, written, exported):
    settings = tmp_path / "deploy" / ".env"
    if written is not None:
        settings.write_text(written)
    ibl = json.loads(script("up", exported))["services"]["ibl"]
    token, port = ibl["environment"]["COGSERVE_TOKEN"], ibl["ports"][0]["published"]
    assert token == (exported.get("COGSERVE_TOKEN") or ("old" if "old" in str(written) else token)) != ""
    assert port == exported.get("IBL_PORT", "6001" if "6001" in str(written) else "50052")
    for in_another_shell in (exported, {}, {"COGSERVE_TOKEN": "stale", "IBL_PORT": "1"}):
        used, *arguments = script("run", in_another_shell).splitlines()
        assert (used, f"ibl=127.0.0.1:{port}" in arguments) == (token, True)
    assert json.loads(script("up", {}))["services"]["ibl"] == ibl
    assert stat.S_IMODE(settings.stat().st_mode) == 0o600
