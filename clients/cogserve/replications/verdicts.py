"""A claim, what was measured for it and for its control, and the verdict that follows."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from cogserve.report.page import number, with_interval

Verdict: TypeAlias = Literal["reproduced", "differs", "holds", "fails", "no evidence", "untestable"]

LEARNING_OFF, RANDOM_DEMONSTRATIONS = "learning off", "random demonstrations"

HOW_TO_READ = (
    "A published result is reproduced if ours is within the tolerance, and otherwise differs. A proposal, "
    "which has no published result, holds or fails. Where the control is within the tolerance too, a pass "
    "is no evidence. Brackets are 95% intervals."
)

_FATES: dict[Verdict, tuple[str, str]] = {
    "reproduced": ("is reproduced", "are reproduced"),
    "differs": ("differs", "differ"),
    "holds": ("is a proposal that holds", "are proposals that hold"),
    "fails": ("is a proposal that fails", "are proposals that fail"),
    "no evidence": ("passes in its control too", "pass in their controls too"),
    "untestable": ("is untestable here", "are untestable here"),
}


class Control(NamedTuple):
    """The same measure, from a run in which nothing should be learned."""

    name: str
    value: float  # NaN where the control never gets so far as to have one


def off(value: float) -> Control:
    return Control(LEARNING_OFF, float(value))


@dataclass(frozen=True)
class Claim:
    text: str
    published: float | str  # for a proposal, the figure that it is set beside, if any
    accepts: tuple[float, float] | None  # None where nothing here can test it
    proposal: bool = False
    hindsight: bool = False
    """Whether the tolerance was written after such a run had been seen."""
    fitted: str = ""
    """What was tuned towards this result."""

    def given(
        self, ours: float, low: float = math.nan, high: float = math.nan, *, control: Control | None
    ) -> "Finding":
        """Only a claim that involves no learning goes without a control."""
        return Finding(self, ours, low, high, control)

    def passes(self, value: float) -> bool:
        return self.accepts is not None and bool(self.accepts[0] <= value <= self.accepts[1])

    @property
    def tolerance(self) -> str:
        if self.accepts is None:
            return ""
        low, high = self.accepts
        if math.isinf(low) or math.isinf(high):
            return f"at most {high:g}" if math.isinf(low) else f"at least {low:g}"
        return f"{low:g} to {high:g}" if low < high else f"exactly {low:g}"


@dataclass(frozen=True)
class Finding:
    claim: Claim
    ours: float
    low: float
    high: float
    control: Control | None

    @property
    def control_passes(self) -> bool:
        return self.control is not None and self.claim.passes(self.control.value)

    @property
    def verdict(self) -> Verdict:
        if self.claim.accepts is None:
            return "untestable"
        if not self.claim.passes(self.ours):
            return "fails" if self.claim.proposal else "differs"
        if self.control_passes:
            return "no evidence"
        return "holds" if self.claim.proposal else "reproduced"

    def row(self) -> dict[str, Any]:
        """As `claims.csv` has it."""
        claim, control = self.claim, self.control or Control("none: nothing is learned", math.nan)
        return {
            "claim": claim.text,
            "published": claim.published,
            "ours": self.ours,
            "low": self.low,
            "high": self.high,
            "verdict": self.verdict,
            "tolerance": claim.tolerance,
            "control": control.name,
            "control_value": control.value,
            "control_passes": self.control_passes,
            "proposal": claim.proposal,
            "tolerance_written_after_the_run": claim.hindsight,
            "fitted": claim.fitted,
        }

    def readable(self) -> dict[str, Any]:
        claim, control = self.claim, self.control
        cautions = {
            "tolerance written after the run": claim.hindsight,
            f"fitted: {claim.fitted}": claim.fitted,
        }
        return {
            "claim": claim.text,
            "published": claim.published,
            "ours": with_interval(self.ours, self.low, self.high),
            "control": f"{number(control.value) or 'none'} with {control.name}" if control else "",
            "tolerance": claim.tolerance,
            "verdict": self.verdict,
            "cautions": "; ".join(caution for caution, applies in cautions.items() if applies),
        }

    def __str__(self) -> str:
        shown = self.readable()
        figures = [f"{name} {shown[name]}" for name in ("ours", "published", "control") if shown[name] != ""]
        cautions = f" ({shown['cautions']})" if shown["cautions"] else ""
        return f"{self.verdict:>11}  {self.claim.text}: {', '.join(figures)}{cautions}"


def tally(findings: Sequence[Finding]) -> str:
    """How the claims fared, in a sentence."""
    counts = Counter(finding.verdict for finding in findings)
    if len(counts) == 1:
        every = "Both" if len(findings) == 2 else f"All {len(findings)}"
        return f"{every} claims {_FATES[findings[0].verdict][1]}."
    fates = [
        f"{counts[verdict]} {words[counts[verdict] > 1]}"
        for verdict, words in _FATES.items()
        if counts[verdict]
    ]
    return f"Of {len(findings)} claims, {', '.join(fates[:-1])} and {fates[-1]}."
