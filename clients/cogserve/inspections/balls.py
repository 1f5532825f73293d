"""A strategy for the balls as a decision tree, found by playing every case greedily."""

import textwrap
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from cogserve.running.session import Session
from cogserve.running.testing import tests

if TYPE_CHECKING:
    from cogserve.report.page import Block

_ANSWERS = {-1: "left down", 0: "level", 1: "right down"}
_DEEPEST_SHOWN = 5


def inspect(session: Session, member: int) -> Any:
    """Each case's weighings with the scale's answers, and whether it was solved."""
    task, options = session.environment.task, session.environment.options
    cases: list[dict[str, Any]] = [
        {"name": f"{case // 2 + 1} {('heavy', 'light')[case % 2]}", "path": []} for case in range(task.cases)
    ]
    for loop, _ in tests(session, np.array([member]), task.cases, "strategy"):
        while loop.playing:
            turn = loop.advance()[0]
            lanes, choices = (
                np.frombuffer(each, np.int32) for each in (turn.situation.members, turn.choices)
            )
            chosen = options.first[options.unpack(turn.situation.option_sets, len(lanes))] + choices
            outcomes = np.frombuffer(turn.feedback.outcomes).reshape(len(lanes), -1)
            tilts, rewards = (
                outcomes[:, list(task.outcomes).index("tilt")],
                np.frombuffer(turn.feedback.reward),
            )
            for lane, row, tilt, reward in zip(lanes, chosen, tilts, rewards, strict=True):
                cases[lane]["path"].append([options.labels[row], int(tilt)])
                cases[lane]["solved"] = bool(reward > 0)
    return {"cases": cases, "landmarks": {each.name: each.value * task.cases for each in task.landmarks}}


def draw(found: Any) -> "list[Block]":
    from cogserve.report.page import Plot

    cases = found["cases"]
    missed = [case["name"] for case in cases if not case["solved"]]
    landmarks = "; ".join(f"{name} solves {value:.3g}" for name, value in found["landmarks"].items())
    tree = _Tree(min(max(len(case["path"]) for case in cases), _DEEPEST_SHOWN))
    return [
        f"Playing greedily it solves {len(cases) - len(missed)} of the {len(cases)} cases ({landmarks}). "
        + (f"It misses ball {', '.join(missed)}." if missed else "It misses none."),
        Plot(
            tree.drawn(cases),
            "Each box is a weighing, left pan v right pan. U is a ball that may be heavy or light, HN "
            "heavy or normal, LN light or normal, and N normal. A pan takes the lowest-numbered balls of "
            "each label.",
        ),
    ]


class _Tree:
    """The root is on the left, and each leaf has a line of its own."""

    def __init__(self, depth: int) -> None:
        from cogserve.report.plots import COLOURS, panels

        self.figure, (self.axes,) = panels()
        self.depth, self.lines, self.colours = depth, 0, COLOURS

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
        y, fork, grey = (branches[0][1] + branches[-1][1]) / 2, depth + 0.62, self.colours[-1]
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
        self.axes.text(depth, self.lines, text, va="center", fontsize=8, color=self.colours[bool(missed)])
        return self.lines


def _grouped(cases: list[Any], depth: int, part: int) -> list[tuple[Any, list[Any]]]:
    """The cases by their weighing (part 0) or the scale's answer (part 1) at this depth."""
    groups = defaultdict(list)
    for case in cases:
        groups[case["path"][depth][part]].append(case)
    return sorted(groups.items())
