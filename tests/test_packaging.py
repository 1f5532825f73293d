"""The package as users install it, run away from the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.processes import cogserve, program

ROOT = Path(__file__).parents[1]
SOURCES = ["pyproject.toml", "README.md", "LICENSE", "protos", "specs", "services", "clients/cogserve"]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], [*author, "commit", "-m", "Add the sources"]):
        subprocess.run([program("git"), *arguments], cwd=folder, check=True, capture_output=True)
    return folder


def pip(*arguments):
    subprocess.run(
        [sys.executable, "-m", "pip", *arguments, "--quiet", "--no-deps", "--no-build-isolation"], check=True
    )


def files(folder):
    kept = (path for path in folder.glob("cogserve*/**/*") if path.is_file() and "dist-info" not in str(path))
    return {path.relative_to(folder) for path in kept if "__pycache__" not in path.parts}


def test_a_wheel_and_a_git_url_install_the_same_and_a_second_run_compiles_nothing(repository, tmp_path):
    pip("wheel", repository, "--wheel-dir", tmp_path)
    pip("install", *tmp_path.glob("*.whl"), "--target", tmp_path / "site")
    pip("install", f"git+{repository.as_uri()}", "--target", tmp_path / "from-git")
    assert files(tmp_path / "site") == files(tmp_path / "from-git")
    assert Path("cogserve/browser/page/index.html") in files(tmp_path / "site")

    (tmp_path / "spec.yaml").write_text("task: {kind: iowa}\nagent: {kind: random}\n")
    # Even root cannot write into a cache folder that is a file, so this install is read-only for anyone.
    for cache in list((tmp_path / "site").rglob("__pycache__")):
        shutil.rmtree(cache)
        cache.touch()
    settings = {
        "PYTHONPATH": str(tmp_path / "site"),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "NUMBA_DEBUG_CACHE": "1",
    }
    first, second = (cogserve("run", "spec.yaml", "--out", out, cwd=tmp_path, env=settings) for out in "ab")
    assert (first.returncode, second.returncode) == (0, 0), first.stderr
    assert f"data saved to '{tmp_path / 'cache'}{os.sep}" in first.stdout
    assert "data loaded" in second.stdout
    assert "saved" not in second.stdout
    assert (tmp_path / "a" / "summary.csv").read_bytes() == (tmp_path / "b" / "summary.csv").read_bytes()


def test_a_missing_extra_gets_its_install_command(tmp_path):
    for installed in Path(sysconfig.get_path("purelib")).iterdir():
        if not installed.name.startswith("torch"):
            (tmp_path / installed.name).symlink_to(installed)
    (tmp_path / "spec.yaml").write_text("task: {kind: bandit}\nagent: {kind: dqn, device: cuda}\n")
    path = os.pathsep.join(str(ROOT / name) for name in ("protos", "specs", "services", "clients"))
    command = [sys.executable, "-S", "-m", "cogserve", "run", "spec.yaml", "--out", "out"]
    refused = subprocess.run(command, cwd=tmp_path, env={"PYTHONPATH": path}, capture_output=True, text=True)
    assert refused.returncode == 2
    assert "pip install '.[dqn]'" in refused.stderr
