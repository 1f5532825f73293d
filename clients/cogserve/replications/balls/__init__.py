"""Ball weighing by reinforcement learning (Dandurand, Shultz and Rivest 2007)."""

from cogserve.replications.balls.biases import biases, indices
from cogserve.replications.balls.demonstrations import demonstrations
from cogserve.replications.balls.extensions import extensions
from cogserve.replications.balls.labelling import labelling
from cogserve.replications.balls.working_memory import working_memory
from cogserve.replications.study import Findings, Study


def replicate(study: Study) -> Findings:
    parts = [part(study) for part in (indices, working_memory, biases, extensions, demonstrations, labelling)]
    about = (
        "One of 12 balls is heavier or lighter than the rest, and a balance may be used three times. "
        "Dandurand, Shultz and Rivest (2007) had networks learn this from reward alone. Every player here "
        "is simulated; the figures for people are the paper's."
    )
    return Findings.of("Ball weighing: SARSA with cascade-correlation", about, parts)
