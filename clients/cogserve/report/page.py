"""A report as one HTML page that loads nothing. All text in it is escaped."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from cogserve.report.plots import styled
from cogserve.storage.folders import versions, write_file

MOST_TABLE_ROWS = 200


@dataclass(frozen=True)
class Plot:
    figure: Figure
    caption: str


@dataclass(frozen=True)
class Code:
    text: str


Block: TypeAlias = str | pd.DataFrame | Plot | Code
"""A paragraph, a table, a figure or preformatted text."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def write_page(path: Path, title: str, lead: str, sections: Sequence[Section]) -> None:
    templates = jinja2.Environment(loader=jinja2.PackageLoader("cogserve.report", "."), autoescape=True)
    drawn = [
        (section.title, [_prepared(block) for block in section.blocks])
        for section in sections
        if section.blocks
    ]
    page = templates.get_template("page.html").render(
        title=title, lead=lead, sections=drawn, versions=versions()
    )
    write_file(path, page)


def save_figure(figure: Figure, path: Path) -> None:
    """As a PDF whose text stays text, as journals ask."""
    picture = io.BytesIO()
    with styled(), matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(picture, format="pdf", metadata={"CreationDate": None})
    write_file(path, picture.getvalue())


def number(value: float) -> str:
    """Three significant digits or so, and never an exponent for an everyday size."""
    if math.isnan(value):
        return ""
    if math.isfinite(value) and (abs(value) >= 1000 or value == round(value)) and abs(value) < 1e15:
        return f"{round(value):,}"
    return f"{value:.4g}" if abs(value) >= 10 else f"{value:.3g}"


def with_interval(mean: float, low: float, high: float) -> str:
    return number(mean) if not low < high else f"{number(mean)} [{number(low)}, {number(high)}]"


def _prepared(block: Block) -> dict[str, Any]:
    if isinstance(block, Plot):
        picture = io.BytesIO()
        with styled():
            block.figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
        return {"svg": base64.b64encode(picture.getvalue()).decode(), "caption": block.caption}
    if isinstance(block, pd.DataFrame):
        shown = block.head(MOST_TABLE_ROWS)
        numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in shown.dtypes]
        rows = [[_cell(cell) for cell in row] for row in shown.itertuples(index=False)]
        return {
            "columns": list(shown.columns),
            "numeric": numeric,
            "rows": rows,
            "more": len(block) - len(shown),
        }
    return {"code": block.text} if isinstance(block, Code) else {"text": block}


def _cell(value: Any) -> str:
    return number(value) if isinstance(value, float) else "" if value is None else str(value)
