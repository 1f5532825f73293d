"""What a new install spends compiling: python -m benchmarks.first_run [WORD ...]

Each job runs twice in a process of its own, first with no compiled kernel on disk. The gap is the compiling.
"""

import sys
import tempfile
from functools import partial

from benchmarks.meters import cpu_seconds, python

IOWA = "'examples/fitting/simulated_iowa.csv', task='iowa'"
GROUPS = "'examples/fitting/simulated_groups.csv', task='bandit'"
OWN = "from examples.own_model.optimistic import OptimisticLearner; "


def run(agent, task, **settings):
    spec = {"participants": 4, "task": {"kind": task}, "agent": {"kind": agent}, **settings}
    return f"cogserve.run({spec})"


def live(spec, options=("safe", "risky")):
    play = f"for trial in range(300): agent.choose({list(options)}); agent.respond(trial % 3)"
    return f"agent = cogserve.Agent({spec})\n{play}"


JOBS = {
    "run: the README's spec": "cogserve.run('risky-choice')",
    "run: ibl on a bandit": run("ibl", "bandit"),
    "run: ibl on cart-pole": run("ibl", "cartpole"),
    "run: ibl on balls": run("ibl", "balls"),
    "run: sarsa_cc on balls": run("sarsa_cc", "balls", epochs=2),
    "run: sarsa_cc on cart-pole": run("sarsa_cc", "cartpole", episodes=20),
    "run: dqn on cart-pole": run("dqn", "cartpole", episodes=5),
    "run: boolean_net on XOR": "cogserve.run('xor')",
    "run: boolean_net on Iowa": run("boolean_net", "iowa"),
    "run: q_learning on two-step": run("q_learning", "two_step"),
    "fit: Iowa's usual models": f"cogserve.fit({IOWA})",
    "fit: a bandit's usual models": f"cogserve.fit({GROUPS})",
    "fit: a model of one's own": OWN + f"cogserve.fit({GROUPS}, models=[OptimisticLearner])",
    "fit: ibl": f"cogserve.fit({IOWA}, models='ibl', effort=0.2, held_out=0)",
    "fit: ibl_softmax": f"cogserve.fit({IOWA}, models='ibl_softmax', held_out=0)",
    "fit: hierarchical": f"cogserve.fit({IOWA}, models='q_learning', hierarchical=True)",
    "fit: new people": f"cogserve.fit({IOWA}, new_people=True)",
    "recover: Iowa's usual models": "cogserve.recover(task='iowa', participants=3)",
    "live: ibl": live({"kind": "ibl"}),
    "live: ibl with partial matching": live(
        {"kind": "ibl", "similarity": {"x": {"min": 0, "max": 1}}}, [{"x": 0.1}, {"x": 0.7}]
    ),
    "live: q_learning": live({"kind": "q_learning"}),
}

if __name__ == "__main__":
    print("| first job | CPU s compiling | the job itself |\n|---|---|---|")
    for name, code in JOBS.items():
        if all(word in name for word in sys.argv[1:]):
            with tempfile.TemporaryDirectory() as cache:
                job = partial(python, "-c", f"import cogserve; {code}", NUMBA_CACHE_DIR=cache)
                first, second = cpu_seconds(job), cpu_seconds(job)
            print(f"| {name} | {first - second:.1f} | {second:.1f} |", flush=True)
