"""The Boolean network of Barnabei, Bagnoli, Conversano and Lensi (2010): Figures 2 to 5."""

from cogserve.replications.boolean import four_decks, gambling, learning, searches
from cogserve.replications.boolean.runs import RUNS
from cogserve.replications.study import Findings, Study

PARTS = (
    learning.haphazard,
    learning.annealing,
    learning.schemes,
    searches.compare,
    gambling.play,
    four_decks.beside_people,
    four_decks.staying_with_bad_decks,
)


def replicate(study: Study) -> Findings:
    parts = [part(study) for part in PARTS]
    about = (
        "Barnabei et al. (2010) state their results in words and plots, so each is turned here into a "
        f"measure over {RUNS} simulated runs. 'Literal' is the method as printed, whose cooling rule hardly "
        "ever cools. 'Mended' changes only that rule, to cool whenever acceptance is at least 0.3. "
        "'Defaults' is cogserve's own method. The paper does not name its functions: one function is AND "
        "here."
    )
    return Findings.of("Mental schemes in a Boolean network", about, parts)
