"""Whatever went wrong in a model, as one line that points into its author's code."""

import re
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import FunctionType

from cogserve_services.engine.loops import NoPreference
from cogserve_specs.model import Model
from cogserve_specs.model_code import is_authors, members, reached


def failed(model: type[Model], method: str, error: Exception, trial: int, given: Mapping[str, float]) -> str:
    frames = [(frame.filename, frame.lineno or 0) for frame in traceback.extract_tb(error.__traceback__)]
    what = str(error) if isinstance(error, NoPreference) else f"{type(error).__name__}: {error}"
    when = f"on trial {trial}" if trial else "at the start"
    values = ", ".join(f"{name}={value:.6g}" for name, value in given.items())
    return f"{_place(model, method, reversed(frames))}: {what} ({when}{values and ', with '}{values})"


def not_compiled(model: type[Model], method: str, error: Exception) -> str:
    """numba's own account runs to pages. Its cause comes first, and so does the innermost place."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    places = re.findall(r'File "(.+)", line (\d+)| at (.+) \((\d+)\)', text)
    frames = [(file or other_file, int(line or other_line)) for file, line, other_file, other_line in places]
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("Failed in")]
    cause = " ".join(lines[: 2 if lines[0].endswith(":") else 1])[:200].rstrip(".")
    return (
        f"{_place(model, method, frames)}: this cannot be compiled ({cause}). "
        "Keep to numbers, math and numpy, or set compiled = False in the class"
    )


def _place(model: type[Model], method: str, innermost_first: Iterable[tuple[str, int]]) -> str:
    """The first that is in the author's files, or else where the method begins."""
    functions = [
        value for _, value in reached(model) if isinstance(value, FunctionType) and is_authors(value)
    ]
    files = {Path(name).resolve(): name for name in (function.__code__.co_filename for function in functions)}
    own = ((files[path], line) for name, line in innermost_first if (path := Path(name).resolve()) in files)
    code = members(model)[method].__code__
    file, line = next(own, (code.co_filename, code.co_firstlineno))
    return f"{file}, line {line}, in the model {model.kind}"
