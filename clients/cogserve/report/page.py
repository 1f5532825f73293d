"""A report as one HTML page that loads nothing. All text in it is escaped."""

import base64
import hashlib
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import jinja2
import pandas as pd

from cogserve.report.plots import PANEL_WIDTH, Plot
from cogserve.report.rendering import pictures
from cogserve.storage.folders import versions, write_file

MOST_CELLS = 25_000
"""Of a table, which is then about a megabyte."""

_PARTS = Path(__file__).with_name("page_parts")
_WITH_INTERVAL = re.compile(r"([-\d,.e+%]+) (\[[-\d,.e+% ]+\]|± [\d,.]+)")


@dataclass(frozen=True)
class Table:
    """One that can be long. A bare DataFrame is always shown whole."""

    rows: pd.DataFrame
    source: str
    """The files that have all of it."""
    of_people: bool = False
    """Whether a click on a row looks that person up. Such a table prints as it stands on the screen."""


@dataclass(frozen=True)
class Subheading:
    text: str


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Lookup:
    """Of one person at a time, in the form that `people.js` reads."""

    content: Mapping[str, Any]


Block: TypeAlias = str | pd.DataFrame | Table | Plot | Subheading | Code | Lookup
"""A string is a paragraph."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def write_page(path: Path, title: str, lead: str, sections: Sequence[Section]) -> None:
    """`lead` is the report's answer, and after a blank line anything else that comes first."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PARTS), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    drawn = [
        (section.title, [_prepared(block, f"{place}.{row}") for row, block in enumerate(section.blocks)])
        for place, section in enumerate(sections)
        if section.blocks
    ]
    script = "".join((_PARTS / name).read_text("utf-8") for name in ("tables.js", "people.js"))
    page = templates.get_template("page.html").render(
        title=title,
        lead=lead.split("\n\n"),
        sections=drawn,
        versions=versions(),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_file(path, page)


def number(value: float) -> str:
    """Three significant digits or so, and never an exponent for an everyday size."""
    if math.isnan(value):
        return ""
    if math.isfinite(value) and (abs(value) >= 1000 or value == round(value)) and abs(value) < 1e15:
        return f"{round(value):,}"
    return f"{value:.4g}" if abs(value) >= 10 else f"{value:.3g}"


def with_interval(mean: float, low: float, high: float) -> str:
    ends = number(low), number(high)
    return number(mean) if ends[0] == ends[1] else f"{number(mean)} [{', '.join(ends)}]"


def _prepared(block: Block, name: str) -> dict[str, Any]:
    if isinstance(block, Plot):
        return {"plot": block, "pictures": pictures(block, name), "wide": block.width > PANEL_WIDTH}
    if isinstance(block, pd.DataFrame):
        return _table(block)
    if isinstance(block, Table):
        shown = block.rows.head(max(1, MOST_CELLS // len(block.rows.columns)))
        return _table(shown) | {"table": block, "left_out": len(block.rows) - len(shown)}
    if isinstance(block, Lookup):
        return {"lookup": block.content}
    if isinstance(block, Subheading):
        return {"subheading": block.text}
    return {"code": block.text} if isinstance(block, Code) else {"text": block}


def _table(table: pd.DataFrame) -> dict[str, Any]:
    rows = [[_cell(value) for value in row] for row in table.itertuples(index=False)]
    return {"columns": list(table.columns), "rows": rows}


def _cell(value: Any) -> tuple[str, str]:
    """Its text, and any interval that follows."""
    text = number(value) if isinstance(value, float) else "" if value is None else str(value)
    return (parts[1], parts[2]) if (parts := _WITH_INTERVAL.fullmatch(text)) else (text, "")
