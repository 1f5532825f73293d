"""A DataFrame goes in wherever a file does, by becoming one.

So it meets the same readers and reaches workers in the same way, and a results folder can keep a copy.
"""

import hashlib
import json
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cogserve_specs.base import SAVED_FRAME, FoundPath, InputError

if TYPE_CHECKING:
    import pandas as pd

_ALSO_IN_FILES = ("decks", "schedule", "table", "pairs", "vectors")
"""A spec takes these written out, or as FIELD_file."""


def is_saved_frame(path: str | Path) -> bool:
    return str(path).endswith(".parquet") and bool(re.fullmatch(SAVED_FRAME, Path(path).name))


def with_frames_saved(given: Any) -> Any:
    """A spec's values, with a file for each DataFrame. The file lasts as long as the frame."""
    if is_frame(given):
        return _saved(given)
    if isinstance(given, list | tuple) and given and not isinstance(given[0], int | float | list | tuple):
        return [with_frames_saved(each) for each in given]
    if not isinstance(given, Mapping):
        return given
    found = {}
    for key, value in given.items():
        if is_frame(value) and key in _ALSO_IN_FILES and f"{key}_file" not in given:
            key = f"{key}_file"
        found[key] = with_frames_saved([value] if is_frame(value) and key == "demonstrations" else value)
    return found


def with_text_changed(plain: Any, change: Callable[[str], str]) -> Any:
    """JSON values, with every text in them changed, keys too."""
    if isinstance(plain, str):
        return change(plain)
    if isinstance(plain, Mapping):
        return {
            with_text_changed(key, change): with_text_changed(each, change) for key, each in plain.items()
        }
    return [with_text_changed(each, change) for each in plain] if isinstance(plain, list) else plain


def with_frames_moved(plain: Any, move: Callable[[Path], object]) -> Any:
    """JSON values, with something else for the path of each saved frame."""
    return with_text_changed(plain, lambda text: str(move(Path(text))) if is_saved_frame(text) else text)


def without_folders(plain: Any) -> Any:
    """For keys and fingerprints, which must not depend on the folder of a frame or of a swept file."""
    return with_text_changed(
        plain, lambda text: Path(text).name if isinstance(text, FoundPath) or is_saved_frame(text) else text
    )


def is_frame(value: Any) -> bool:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def _saved(frame: "pd.DataFrame") -> str:
    """Its name comes from its content, so that `resume` knows it again."""
    content, folder = _plain(frame).to_parquet(index=False), tempfile.mkdtemp(prefix="cogserve-")
    weakref.finalize(frame, shutil.rmtree, folder, ignore_errors=True)
    path = Path(folder, f"DataFrame-{hashlib.sha256(content).hexdigest()[:16]}.parquet")
    path.write_bytes(content)
    return str(path)


def _plain(frame: "pd.DataFrame") -> "pd.DataFrame":
    """With text for its headers and one type in each column. An index that means something is a column."""
    import pandas as pd

    if frame.columns.nlevels > 1:
        raise InputError("the DataFrame has several levels of column names; give each column one name")
    columns: list[tuple[str, pd.Index | pd.Series]] = [(str(name), values) for name, values in frame.items()]
    for place, name in reversed(list(enumerate(frame.index.names))):
        level = frame.index.get_level_values(place)
        if name is None and frame.index.nlevels == 1 and pd.api.types.is_string_dtype(level):
            columns.insert(0, ("row names", level))
        elif name is not None and name not in frame.columns:
            columns.insert(0, (str(name), level))
    if len(twice := (names := pd.Index([name for name, _ in columns]))[names.duplicated()]):
        raise InputError(f"the DataFrame has two columns named {twice[0]!r}")
    table = pd.DataFrame({name: pd.Series(values).reset_index(drop=True) for name, values in columns})
    for name, values in table.items():
        if isinstance(values.dtype, pd.CategoricalDtype) and values.cat.categories.dtype != "str":
            values = values.astype(object)
        table[name] = values = values.infer_objects()
        if values.dtype == object:
            table[name] = values.map(_cell, na_action="ignore").astype("str")
    return table


def _cell(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    return json.dumps(value, default=str) if isinstance(value, list | tuple | dict) else str(value)
