"""A strategy for the balls, drawn as a decision tree."""

import textwrap
from collections import defaultdict
from typing import Any

from cogserve.report.page import Block, Plot
from cogserve.report.plots import COLOURS, panels

_ANSWERS = {-1: "left down", 0: "level", 1: "right down"}
_DEEPEST_SHOWN = 5


def decision_tree(cases: list[Any]) -> Plot:
    tree = _Tree(min(max(len(case["path"]) for case in cases), _DEEPEST_SHOWN))
    return Plot(
        tree.drawn(cases),
        "Each box is a weighing, left pan v right pan. U is a ball that may be heavy or light, HN heavy or "
        "normal, LN light or normal, and N normal. A pan takes the lowest-numbered balls of each label.",
    )


class _Tree:
    """The root is on the left, and each leaf has a line of its own."""

    def __init__(self, depth: int) -> None:
        self.figure, (self.axes,) = panels()
        self.depth, self.lines = depth, 0

    def drawn(self, cases: list[Any]) -> Any:
        for weighing, group in _grouped(cases, 0, 0):  # several only where an agent settles ties at random
            self._weighing(weighing, group, 0)
        self.figure.set_size_inches(2.3 * self.depth + 3.2, 0.27 * self.lines + 0.4)
        self.axes.set(xlim=(-0.05, self.depth + 1.1), ylim=(self.lines + 0.7, 0.3))
        self.axes.axis("off")
        return self.figure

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
                fork + 0.03, child - 0.06, _ANSWERS[tilt], fontsize=7, color="#555555", va="bottom"
            )
        box = {"boxstyle": "round,pad=0.25", "facecolor": "#eef3f8", "edgecolor": grey, "linewidth": 0.6}
        text = name if len(name) <= 18 else name.replace(" v ", "\nv ")
        self.axes.text(depth, y, text, va="center", fontsize=7.5, bbox=box)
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
        self.axes.text(depth, self.lines, text, va="center", fontsize=8, color=COLOURS[bool(missed)])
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
