"""A strategy for the balls, drawn as a decision tree."""

import textwrap
from collections import defaultdict
from typing import Any

from matplotlib.axes import Axes

from cogserve.report.page import Block
from cogserve.report.plots import COLOURS, Plot

_ANSWERS = {-1: "left down", 0: "level", 1: "right down"}
_DEEPEST_SHOWN = 5


def decision_tree(cases: list[Any]) -> Plot:
    deepest = max(len(case["path"]) for case in cases)
    depth = min(deepest, _DEEPEST_SHOWN)
    leaves = len({repr(case["path"][:depth]) for case in cases})
    cut = f" Only the first {depth} weighings are drawn." if deepest > depth else ""
    return Plot(
        {"strategy": lambda axes: _Tree(axes, depth).draw(cases)},
        "Each box is a weighing, left pan v right pan. U is a ball that may be heavy or light, HN heavy or "
        "normal, LN light or normal, and N normal. A pan takes the lowest-numbered balls of each label."
        f"{cut} Every case's weighings are in inspections.json.",
        height=0.26 * leaves + 0.4,
        width=1.9 * depth + 2.8,
    )


class _Tree:
    """The root is on the left, and each leaf has a line of its own."""

    def __init__(self, axes: Axes, depth: int) -> None:
        self.axes, self.depth, self.lines = axes, depth, 0

    def draw(self, cases: list[Any]) -> None:
        for weighing, group in _grouped(cases, 0, 0):  # several only where an agent settles ties at random
            self._weighing(weighing, group, 0)
        self.axes.set(xlim=(-0.05, self.depth + 1.4), ylim=(self.lines + 0.7, 0.3))
        self.axes.axis("off")

    def _weighing(self, name: str, cases: list[Any], depth: int) -> float:
        """Draws a weighing and all that follows it. Returns its height."""
        branches: list[tuple[int, float]] = []
        for tilt, group in _grouped(cases, depth, 1):
            if len(group[0]["path"]) == depth + 1 or depth + 1 == self.depth:
                branches.append((tilt, self._leaf(group, depth + 1)))
            else:
                branches += [
                    (tilt, self._weighing(*each, depth + 1)) for each in _grouped(group, depth + 1, 0)
                ]
        y, fork, grey = (branches[0][1] + branches[-1][1]) / 2, depth + 0.62, COLOURS[-1]
        for tilt, child in branches:
            self.axes.plot([depth, fork, fork, depth + 0.98], [y, y, child, child], color=grey, linewidth=0.8)
            self.axes.text(
                fork + 0.03, child - 0.06, _ANSWERS[tilt], fontsize="small", color="#555555", va="bottom"
            )
        box = {"boxstyle": "round,pad=0.25", "facecolor": "#eef3f8", "edgecolor": grey, "linewidth": 0.6}
        text = name if len(name) <= 13 else name.replace(" v ", "\nv ")
        self.axes.text(depth, y, text, va="center", bbox=box)
        return y

    def _leaf(self, cases: list[Any], depth: int) -> float:
        self.lines += 1
        missed = [case["name"] for case in cases if not case["solved"]]
        named = (
            f"✗ misses {len(missed)}: {', '.join(missed)}"
            if missed
            else f"✓ {', '.join(c['name'] for c in cases)}"
        )
        text = textwrap.shorten(named, 46, placeholder=" …")
        self.axes.text(depth, self.lines, text, va="center", color=COLOURS[bool(missed)])
        return self.lines


def _grouped(cases: list[Any], depth: int, part: int) -> list[tuple[Any, list[Any]]]:
    """The cases by their weighing (part 0) or the scale's answer (part 1) at this depth."""
    groups = defaultdict(list)
    for case in cases:
        groups[case["path"][depth][part]].append(case)
    return sorted(groups.items())


def draw_strategy(found: Any) -> list[Block]:
    cases = found["cases"]
    missed = [case["name"] for case in cases if not case["solved"]]
    landmarks = "; ".join(f"{name} solves {value:.3g}" for name, value in found["landmarks"].items())
    return [
        f"Playing greedily it solves {len(cases) - len(missed)} of the {len(cases)} cases ({landmarks}). "
        + (f"It misses ball {', '.join(missed)}." if missed else "It misses none."),
        decision_tree(cases),
    ]
