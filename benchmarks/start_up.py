"""How long the quick commands take, beside importing pydantic: python -m benchmarks.start_up"""

import os
import subprocess
import sys
from functools import partial

from benchmarks.meters import medians, wall_seconds

EAGER_DOCSTRINGS = """
from cogserve_specs.base import Spec
Spec.model_config["use_attribute_docstrings"] = True
from cogserve.cli import main
main()
"""
"""The library's own way to read fields' docstrings, which `cogserve_specs.docstrings` takes the place of."""

COMMANDS = {
    "from pydantic import BaseModel": ["-c", "from pydantic import BaseModel"],
    "import pydantic": ["-c", "import pydantic"],  # which defers most of its work
    "cogserve --help": ["-m", "cogserve", "--help"],
    "cogserve check": ["-m", "cogserve", "check", "risky-choice"],
    "check, pydantic's docstrings": ["-c", EAGER_DOCSTRINGS, "check", "risky-choice"],
}

if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an install has its bytecode
    runs = {
        name: partial(subprocess.check_output, [sys.executable, *words]) for name, words in COMMANDS.items()
    }
    seconds = medians({name: partial(wall_seconds, run) for name, run in runs.items()}, rounds=20)
    whole, lazy = list(seconds.values())[:2]
    for name, each in seconds.items():
        print(
            f"{name:<32} {each * 1000:4.0f} ms  {each / whole:.2f}x the first  {each / lazy:.2f}x the second"
        )
