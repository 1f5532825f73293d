"""The look that all figures share. Draw inside `styled()`."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from numpy.typing import ArrayLike

from cogserve.storage.summary import margin

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C8C8C")
"""Okabe and Ito's palette for colour-blind readers, with grey in place of its faint yellow."""

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "grid.color": "#e6eaef",
    "font.size": 9.5,
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser sets the text, and has fonts for every script
    "svg.hashsalt": "cogserve",
    "text.parse_math": False,  # a user's "$5" is not a formula
}


@contextmanager
def styled() -> Iterator[None]:
    """Also a decorator, as `@styled()`."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def panels(count: int = 1, across: int = 3, height: float = 3.2, **sharing: Any) -> tuple[Figure, list[Axes]]:
    across = min(across, count)
    down = math.ceil(count / across)
    figure = Figure(figsize=(7 if across == 1 else 10, height * down), layout="constrained")
    grid = list(figure.subplots(down, across, squeeze=False, **sharing).flat)
    for unused in grid[count:]:
        unused.remove()
    return figure, grid[:count]


def draw_mean(axes: Axes, x: ArrayLike, values: ArrayLike, **line: Any) -> None:
    """The mean of the rows, one for each participant, with its 95% band. NaN is left out."""
    table = pd.DataFrame(np.asarray(values, np.float64))
    mean, half = table.mean().to_numpy(), margin(table.std(), table.count())
    (drawn,) = axes.plot(x, mean, "o" if len(mean) == 1 else "", **line)
    axes.fill_between(x, mean - half, mean + half, color=drawn.get_color(), alpha=0.2, linewidth=0)
