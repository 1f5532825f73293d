"""What the paper's assumption of perfect labelling is worth."""

import pandas as pd

from cogserve.replications.balls import experiments
from cogserve.replications.balls.parts import estimate
from cogserve.replications.study import Part, Study
from cogserve.report.page import Section

EPOCHS = 20


def labelling(study: Study) -> Part:
    results = study.run("labelling", experiments.with_labelling_errors(experiments.BOTH, EPOCHS))
    accuracy = results.participants.pivot_table("accuracy", ["condition", "participant"], "phase")
    table = pd.DataFrame(
        {
            "labelling errors": rate,
            f"first {experiments.PEOPLES_EPISODES} episodes": estimate(networks["first"]),
            f"test after {EPOCHS} epochs": estimate(networks["test"]),
            "three right labellings": (1 - rate) ** 3,
        }
        for rate, (_, networks) in zip(experiments.ERROR_RATES, accuracy.groupby("condition"), strict=True)
    )
    notes = (
        "An exploration, which the paper does not report: the accuracy of networks with look-ahead and "
        "distance rewards, when each weighing has this chance of being labelled for the wrong answer of "
        "the scale. One slip loses the case, so the last column is what a perfect strategy can reach."
    )
    return Part([], [Section("Labelling errors", [notes, table])], {})
