"""Makes simulated_iowa.csv: 16 simulated ORL players, saved as a lab's program might save them."""

from pathlib import Path

import cogserve

ranges = {
    "gain_rate": [0.1, 0.5],
    "loss_rate": [0.03, 0.2],
    "frequency_weight": [0, 3],
    "perseveration_weight": [-1, 3],
}
spec = {
    "participants": 16,
    "task": {"kind": "iowa", "shuffle": "blocks"},
    "agent": {"kind": "orl"},
    "per_participant": {f"agent.{name}": {"uniform": ends} for name, ends in ranges.items()},
}
trials = cogserve.run(spec).trials
log = trials.assign(participant=trials.participant.map("simulated{:02}".format), loss=trials.loss.abs())
headers = {"participant": "Subject", "step": "Trial", "choice": "Deck", "win": "Reward", "loss": "Penalty"}
log[list(headers)].rename(columns=headers).to_csv(
    Path(__file__).with_name("simulated_iowa.csv"), index=False, float_format="%g"
)
