"""Every learner on every task, with its defaults, beside random play: python -m benchmarks.matrix"""

import sys

import cogserve
from cogserve.report.page import number
from cogserve.storage.summary import interval

AGENTS = ("random", "ibl", "sarsa_cc", "dqn")
SEED, PARTICIPANTS = 2027, 10
MORE_PARTICIPANTS = {"bandit": 50}  # even the best play gains only 10 points there, and ten could miss that

# A row's task, its episodes, how many of the last are scored, and the measure.
ROWS = {
    "`bandit`: points in 100 trials": ({"kind": "bandit"}, 10, 5, "return"),
    "`iowa`: points in 100 trials": ({"kind": "iowa"}, 10, 5, "return"),
    "`balls`: reward": ({"kind": "balls"}, 2400, 240, "return"),
    "`cartpole`: steps, of 500": ({"kind": "cartpole", "max_steps": 500}, 200, 20, "steps"),
    "`gymnasium` Acrobot-v1: return": ({"kind": "gymnasium", "id": "Acrobot-v1"}, 80, 10, "return"),
}


def row(title: str) -> str:
    task, episodes, scored, measure = ROWS[title]
    spec = {
        "seed": SEED,
        "participants": MORE_PARTICIPANTS.get(task["kind"], PARTICIPANTS),
        "episodes": episodes,
        "task": task,
        "save_trials": False,
    }
    table = cogserve.run(spec | {"agents": [{"kind": kind} for kind in AGENTS]}).episodes
    scores = table[table["episode"] > episodes - scored].groupby(["condition", "participant"])[measure].mean()
    cells = []
    for condition in range(1, len(AGENTS) + 1):
        mean, low, _ = interval(scores[condition])
        beats_random = interval(scores[condition] - scores[1])[1] > 0
        cells.append(
            f"{number(mean)} ± {number(mean - low)}" + " (no better)" * (condition > 1 and not beats_random)
        )
    return f"| {title} | {episodes:,} ({scored}) | {' | '.join(cells)} |"


if __name__ == "__main__":
    print(f"| task and measure | episodes (scored) | {' | '.join(AGENTS)} |\n{'|---' * (len(AGENTS) + 2)}|")
    for name in ROWS:
        if not sys.argv[1:] or ROWS[name][0]["kind"] in sys.argv[1:]:
            print(row(name), flush=True)
