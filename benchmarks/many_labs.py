"""All 617 Many Labs participants: the comparison table, what it costs, and our fits beside the reference.

    python -m benchmarks.many_labs OUT [MODELS] [WORKERS]

The data are in `many_labs` under COGSERVE_DATA. MODELS is a list such as `orl,ibl`.
"""

import os
import resource
import sys
import time
from pathlib import Path

import pandas as pd

import cogserve

FOLDER = Path(os.environ.get("COGSERVE_DATA", "../shared/data")) / "many_labs"


def main(out, models=None, workers="1"):
    start = time.perf_counter()
    results = cogserve.fit(FOLDER, out, task="iowa", models=models or None, workers=int(workers))
    usage = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    print(results.comparison.round(2).to_string(index=False))
    cpu = sum(each.ru_utime + each.ru_stime for each in usage)
    print(f"{time.perf_counter() - start:.0f} s, {cpu:.0f} CPU s")
    print(f"peak memory {usage[0].ru_maxrss / 1024:.0f} MB; a worker's {usage[1].ru_maxrss / 1024:.0f} MB")

    reference = pd.read_csv(FOLDER / "reference_fits.csv")
    reference["participant"] = reference.n_trials.astype(str) + "/Subj_" + reference.subject_id.astype(str)
    for model, fits in results.fits.merge(reference, on=["participant", "model"]).groupby("model"):
        excess = fits.nll - fits.negative_log_likelihood
        print(
            f"{model}: {(excess <= 0.01).sum()} of {len(fits)} within 0.01 of the reference or better, "
            f"{(excess < -0.01).sum()} better"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
