"""A figure, described before it is drawn, and the look that all figures share."""

import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self, TypeAlias

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.rcsetup import cycler
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from cogserve.storage.summary import UNBOUNDED, Bounds, intervals
from cogserve_specs.base import InputError

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C8C8C")
"""Okabe and Ito's palette for colour-blind readers, with grey in place of its faint yellow."""
INK, FAINT = "#1c2430", "#b9c2cd"

PANEL_WIDTH = 3.7
"""In inches. A phone shows so much at its true size."""
FONT_SIZE = 8
MOST_MARKS = 300
"""More lines or dots than this in a panel are drawn as an image, which keeps the file small."""

_USUAL_LETTER = 0.58  # wide, in font sizes
_EAST_ASIAN_FONTS = (
    *("Noto Sans CJK JP", "WenQuanYi Micro Hei"),
    *("Hiragino Sans", "Arial Unicode MS"),
    *("Yu Gothic", "Microsoft YaHei", "Malgun Gothic"),
)
"""Of Linux, macOS and Windows. matplotlib's own font has no Chinese, Japanese or Korean."""
_STYLE = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": "medium",
    "axes.titley": 1,  # which saves measuring everything for its sake
    "grid.color": "#e6eaef",
    "font.size": FONT_SIZE,
    "legend.frameon": False,
    "lines.markersize": 4,
    "text.parse_math": True,  # which `literal` counts on
    "text.usetex": False,
}

Names: TypeAlias = str | Sequence[str] | None
"""One or several. None means the usual ones."""


class Key(NamedTuple):
    """An entry of a legend."""

    label: str
    colour: str
    marker: str = ""
    line: str = "-"

    @property
    def style(self) -> dict[str, Any]:
        return {"color": self.colour, "marker": self.marker, "linestyle": self.line}


@dataclass(frozen=True)
class Plot:
    """A page sets its panels one by one, to suit any window. For a paper they make one figure."""

    panels: Mapping[str, Callable[[Axes], object]]
    """By name, what draws each."""
    caption: str
    keys: Sequence[Key] = ()
    height: float = 2.5
    width: float = PANEL_WIDTH
    """Of a panel, in inches. Only what can't be read any narrower asks for more."""
    in_pairs: bool = False
    same_y: bool = False

    @property
    def across(self) -> int:
        """The most panels in a row."""
        if self.width > PANEL_WIDTH or len(self.panels) == 1:
            return 1
        return 2 if self.in_pairs or len(self.panels) in (2, 4) else 3

    def only(self, names: Names) -> Self:
        if names is None:
            return self
        return replace(self, panels={name: self.panels[name] for name in chosen(names, list(self.panels))})


def chosen(names: str | Sequence[str], known: Sequence[str], what: str = "panel") -> list[str]:
    names = [names] if isinstance(names, str) else list(names)
    if unknown := [name for name in names or [""] if name not in known]:
        raise InputError(f"no {what} is called {unknown[0]!r}; there are {', '.join(map(repr, known[:30]))}")
    return names


@contextmanager
def styled(**changes: Any) -> Iterator[None]:
    """`changes` are to matplotlib's settings."""
    settings: dict[Any, Any] = _STYLE | {"font.family": _fonts()} | changes
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _fonts() -> list[str]:
    """The user's own, and then any that fill their gaps."""
    installed = {font.name for font in fontManager.ttflist}
    spare = [name for name in _EAST_ASIAN_FONTS if name in installed]
    return list(dict.fromkeys([*matplotlib.rcParams["font.family"], *spare]))


def without_a_font(text: str) -> str:
    """Its characters that would be drawn as boxes."""
    fonts = [get_font(findfont(FontProperties(family=[family]))) for family in _fonts()]
    unusual = (each for each in dict.fromkeys(text) if not each.isascii())
    return "".join(each for each in unusual if not any(font.get_char_index(ord(each)) for font in fonts))


def text_width(line: str) -> float:
    """In font sizes."""
    with warnings.catch_warnings(action="ignore"):  # of glyphs that the font lacks
        font = FontProperties(family=_fonts(), size=1)
        return float(text_to_path.get_text_width_height_descent(line, font, False)[0])


@lru_cache(1000)
def wrapped(text: str, width: int = 44, lines: int = 3) -> str:
    """A label, in lines of `width` usual letters. What is too long even so loses its middle."""
    if 2 * len(text) > width:
        width = max(1, min(width, round(width * _USUAL_LETTER * len(text) / max(text_width(text), 1))))
    if len(text) > (room := width * lines):
        text = f"{text[: room // 2]}…{text[len(text) - room // 2 + 1 :]}"
    return literal("\n".join(textwrap.wrap(text, width)))


def literal(text: str) -> str:
    """A user's "$5" is not a formula. They may still write formulas on a figure that we gave them."""
    return text.replace("$", r"\$")


def row_labels(labels: Sequence[str]) -> list[str]:
    return [wrapped(str(label), 24) for label in labels]


def height_of_rows(labels: Sequence[str], margins: float = 0.8) -> float:
    """Of a panel with a row for each label, in inches."""
    lines = max((label.count("\n") + 1 for label in row_labels(labels)), default=1)
    return margins + len(labels) * (0.1 + 0.13 * lines)


def name_rows(axes: Axes, labels: Sequence[str]) -> None:
    """The first is at the top."""
    axes.set_yticks(range(len(labels)), row_labels(labels))
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.grid(False, axis="y")
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))


def draw_cells(axes: Axes, table: pd.DataFrame, form: str, dark: float, **shading: Any) -> None:
    """A heat map with its numbers, which are white beyond the size `dark`."""
    axes.pcolormesh(np.arange(table.shape[1] + 1) - 0.5, np.arange(len(table) + 1) - 0.5, table, **shading)
    for (row, column), value in np.ndenumerate(table):
        colour = "white" if abs(value) > dark else "black"
        axes.text(column, row, form.format(value), ha="center", va="center", color=colour, in_layout=False)
    name_rows(axes, list(table.index))
    axes.set_ylim(len(table) - 0.5, -0.5)
    axes.grid(False)


def draw_mean(axes: Axes, x: ArrayLike, values: ArrayLike, bounds: Bounds = UNBOUNDED, **line: Any) -> None:
    """The mean of the rows, one for each participant, with its 95% band. NaN is left out."""
    draw_band(axes, x, *intervals(np.transpose(values), bounds), **line)


def draw_band(
    axes: Axes, x: ArrayLike, mean: ArrayLike, low: ArrayLike, high: ArrayLike, **line: Any
) -> None:
    if np.isfinite(mean).sum() == 1:  # no line passes through one point
        line["marker"] = "o"
        axes.vlines(x, low, high, color=line.get("color"))
    (drawn,) = axes.plot(x, mean, **line)
    axes.fill_between(x, low, high, color=drawn.get_color(), alpha=0.2, linewidth=0)
