"""The docs, followed as a reader would. A fence's language says what happens to its block.

`yaml` is a spec, and must pass `cogserve check`. A file name after any language saves the block under it.
`python` and `sh` are run, and `sh serve` is left running. `console` is too slow to run, or needs an installer
or an engine: its cogserve commands are only parsed.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from cogserve.cli import app
from cogserve.cli.experiments import check
from cogserve_specs.reference import reference
from tests.processes import Process, free_port, program

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NOT_RUN = {"text", "mermaid", "toml", "js", "json", "csv"}


class Background(Process):
    ready = "127.0.0.1:"


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_a_page_can_be_followed(page, tmp_path, monkeypatch, request):
    text = page.read_text()
    for port in set(re.findall(r"\b(?:5005\d|8052|8765)\b", text)):
        text = text.replace(port, str(free_port()))
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("node_modules"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {"__name__": "__main__"}
    for language, label, block in FENCE.findall(text):
        if "." in label:
            Path(label).write_text(block)
        if language == "yaml":
            Path("block.yaml").write_text(block)
            check(Path("block.yaml"))
        elif language == "python":
            exec(block, names)
        elif language == "sh" and label == "serve":
            (logs := tmp_path / str(free_port())).mkdir()
            request.addfinalizer(Background(shlex.split(block), logs).kill)
        elif language == "sh":
            for name in set(re.findall(r"\b(?:grp)?curl\b", block)):
                program(name)
            subprocess.run(["bash", "-e", "-c", block], check=True, timeout=300)
        elif language == "console":
            for line in re.findall(r"^cogserve (.*)", block.replace("\\\n", " "), re.MULTILINE):
                command, *arguments = shlex.split(line, comments=True)
                typer.main.get_command(app).commands[command].make_context(command, arguments)
        else:
            assert language in NOT_RUN


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_benchmarks_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCE.sub("", page.read_text())):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
    for module in re.findall(r"python -m ((?:benchmarks|tests)\.\w+)", page.read_text()):
        assert (ROOT / f"{module.replace('.', '/')}.py").exists()


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_every_option_in_the_text_exists(page):
    commands = typer.main.get_command(app).commands.values()
    ours = {option for command in commands for parameter in command.params for option in parameter.opts}
    of_redis_and_compose = {"--appendonly", "--appendfsync", "--maxmemory-policy", "--volumes"}
    named = set(re.findall(r"`(--[a-z-]+)", FENCE.sub("", page.read_text())))
    assert named - ours - of_redis_and_compose == set()


def test_the_readme_lists_every_page():
    assert [name_of(page) for page in PAGES[1:] if name_of(page) not in PAGES[0].read_text()] == []


def test_the_reference_is_current():
    assert (ROOT / "docs" / "reference.md").read_text() == reference(), "run `make reference`"
