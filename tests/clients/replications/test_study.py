import pandas as pd

from cogserve.replications.study import Study

SPECS = {
    kind: {"participants": 3, "task": {"kind": "bandit"}, "agent": {"kind": kind}} for kind in ("ibl", "wsls")
}


def test_experiments_handed_whole_to_workers_give_the_results_of_one_process(tmp_path):
    shared = Study(tmp_path / "shared", seed=4, workers=2).run_each(SPECS)
    for name, spec in SPECS.items():
        pd.testing.assert_frame_equal(shared[name].trials, Study(tmp_path, seed=4).run(name, spec).trials)
