"""From a plot to a matplotlib figure, a PDF, or a page's pictures."""

import io
import logging
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.text import Text

from cogserve.report.plots import (
    FONT_SIZE,
    PANEL_WIDTH,
    Key,
    Plot,
    styled,
    text_width,
    without_a_font,
    wrapped,
)
from cogserve.storage.folders import write_file
from cogserve_specs.base import InputError

Width: TypeAlias = Literal["single", "double"] | float | None
Where: TypeAlias = Axes | Iterable[Axes] | None

COLUMNS = {"single": 3.5, "double": 7.2}
"""A journal's widths, in inches: 89 and 183 mm."""

_NARROWEST_PANEL, _NARROWEST_BESIDE = 3.3, 2.3
"""In inches. Panels that share their y axis need less."""
_KEY_ROOM = 5
"""In font sizes: a legend's sample of a line, and the gaps around it."""
_AS_TEXT: dict[str, Any] = {"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none"}
_NO_FONT = (
    "cogserve: no font here has the characters %.20s, so a PDF or PNG shows boxes. Install one, such as "
    "Noto Sans CJK, and delete matplotlib's font cache; or name one in matplotlib's font.family."
)


class PaperFigure(Figure):
    """Its text is saved as text, as journals ask. A notebook shows it without pyplot."""

    def savefig(self, *arguments: Any, **settings: Any) -> None:
        with styled(**_AS_TEXT):
            super().savefig(*arguments, **settings)
            text = "".join(each.get_text() for each in self.findobj(Text))
            if lacking := without_a_font(text):
                logging.getLogger("cogserve").warning(_NO_FONT, lacking)

    def _repr_png_(self) -> bytes:
        self.savefig(picture := io.BytesIO(), format="png", dpi=130)
        return picture.getvalue()


def figure_of(plot: Plot, ax: Where = None, width: Width = None) -> Figure:
    if ax is None:
        return _new_figure(plot, _inches(width) or plot.across * plot.width)
    if width is not None:
        raise InputError("give either 'ax' or 'width': your own axes keep their size")
    grid = np.ravel(np.array(ax, object)).tolist()
    if len(grid) < len(plot.panels):
        raise InputError(
            f"this figure has {len(plot.panels)} panels, so give as many axes, or choose "
            f"among {', '.join(map(repr, plot.panels))}"
        )
    with styled(**{"font.size": matplotlib.rcParams["font.size"]}):
        for axes, draw in zip(grid, plot.panels.values(), strict=False):
            draw(axes)
        if plot.keys:
            grid[0].legend(_handles(plot.keys), [wrapped(key.label, 32) for key in plot.keys])
    figure: Figure = grid[0].get_figure(root=True)
    return figure


def save_pdf(plot: Plot, path: Path) -> None:
    figure = figure_of(plot, width="double" if plot.across > 1 else None)
    with styled():
        _lay_out(figure)
    figure.savefig(picture := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
    write_file(path, picture.getvalue())


def pictures(plot: Plot, name: str) -> list[str]:
    """An `<svg>` for each panel, with ids that follow from `name`. The browser sets the text."""
    with styled():
        grid = [Figure((plot.width, plot.height), layout="constrained").subplots() for _ in plot.panels]
        for axes, draw in zip(grid, plot.panels.values(), strict=True):
            if plot.same_y and axes is not grid[0]:
                axes.sharey(grid[0])
            draw(axes)
    found = []
    for place, axes in enumerate(grid):
        figure, picture = axes.get_figure(root=True), io.StringIO()
        assert figure
        with styled(**_AS_TEXT, **{"svg.hashsalt": f"{name} {place}"}):
            _lay_out(figure)
            no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
            figure.savefig(picture, format="svg", dpi=150, metadata=no_metadata)
        found.append("<svg" + picture.getvalue().partition("<svg")[2])
    return found


def _lay_out(figure: Figure) -> None:
    """Once and for all. Saving would otherwise draw everything twice."""
    ConstrainedLayoutEngine().execute(figure)
    figure.set_layout_engine(None)


def _inches(width: Width) -> float | None:
    if width is None or (not isinstance(width, str) and 1 <= width <= 50):
        return width
    if isinstance(width, str) and width in COLUMNS:
        return COLUMNS[width]
    raise InputError(f"a figure's width is 'single', 'double' or from 1 to 50 inches, and not {width!r}")


def _new_figure(plot: Plot, width: float) -> Figure:
    across = max(1, min(plot.across, int(width / (_NARROWEST_BESIDE if plot.same_y else _NARROWEST_PANEL))))
    down = math.ceil(len(plot.panels) / across)
    # What can't be narrowed is shrunk whole.
    scale = min(1, width / (plot.width if plot.width > PANEL_WIDTH else _NARROWEST_PANEL))
    with styled(**{"font.size": FONT_SIZE * scale}):
        figure = PaperFigure((width, scale * plot.height * down), layout="constrained")
        grid = list(figure.subplots(down, across, squeeze=False, sharey=plot.same_y).flat)
        for axes, draw in zip(grid, plot.panels.values(), strict=False):
            draw(axes)
            if plot.same_y and grid.index(axes) % across:
                axes.set_ylabel("")
        for unused in grid[len(plot.panels) :]:
            unused.remove()
        if plot.keys:
            _add_legend(figure, plot.keys, FONT_SIZE * scale)
    return figure


def _add_legend(figure: Figure, keys: Sequence[Key], size: float) -> None:
    """Above the panels, in as many columns as fit. The figure grows to hold it."""
    room = figure.get_figwidth() * 72 / size - 1  # in font sizes
    labels = [wrapped(key.label, int(1.6 * (room - _KEY_ROOM)), lines=20) for key in keys]
    widest = max(text_width(line) for label in labels for line in label.split("\n"))
    columns = max(1, int(room // (widest + _KEY_ROOM)))
    legend = figure.legend(_handles(keys), labels, loc="outside upper center", ncols=columns)
    figure.set_figheight(figure.get_figheight() + legend.get_window_extent().height / figure.dpi)


def _handles(keys: Sequence[Key]) -> list[Line2D]:
    return [Line2D([], [], **key.style) for key in keys]
