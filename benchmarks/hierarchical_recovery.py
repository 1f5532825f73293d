"""How well simulated people's parameters are recovered by a hierarchical fit, and by separate fits.

    python -m benchmarks.hierarchical_recovery MODEL [PEOPLE] [SEED]

They play 100 Iowa trials. Their values are uniform over the typical ranges, not normal as the fit assumes.
"""

import sys

import pandas as pd

from cogserve.fitting.estimation import estimate
from cogserve.fitting.hierarchical.chains import sample
from cogserve.fitting.hierarchical.design import Design
from cogserve.fitting.hierarchical.study import Study
from cogserve.fitting.hierarchical.summary import summarise
from cogserve.fitting.recovery import simulate_study
from cogserve.running.workers import Workers
from cogserve.transport.connections import Services
from cogserve_specs.fit import Recovery, load_with
from cogserve_specs.hierarchical import Sampling


def main(model, people="60", seed="1"):
    spec = load_with({}, Recovery, {"task": "iowa", "models": model, "participants": people, "seed": seed})
    [truth], [job] = simulate_study(spec, Services())
    study = Study(job, Design(pd.DataFrame(index=job.group.data.trials.participant.unique())))
    sampling = Sampling()
    [draws] = sample([study], sampling, Workers(), None)
    summary = summarise(study, draws, sampling)
    print(summary["convergence"].to_string())
    found = {"hierarchical": summary["parameters"], "separate": estimate(job).parameters}
    rows = {}
    for name in truth:
        for way, table in found.items():
            own, true = table[table.parameter == name].reset_index(), truth[name]
            rows[name, way] = {
                "rank correlation": own.estimate.corr(true, method="spearman"),
                "median error": (own.estimate - true).abs().median(),
                "root mean square": ((own.estimate - true) ** 2).mean() ** 0.5,
                "covered": true.between(own.low, own.high).mean(),
            }
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
