"""How often each search learns, at 10 neurons and otherwise with defaults.

python -m benchmarks.boolean_learning [SEED]
"""

import sys

import cogserve

RUNS = 300
PROBLEMS = [
    ("and", 2, 20_000),
    ("or", 2, 20_000),
    ("xor", 2, 20_000),
    ("parity", 3, 100_000),
    ("parity", 4, 100_000),
]
SEARCHES = ("haphazard", "annealing", "reheating")


def main(seed=2010):
    print(f"Runs of {RUNS} that end correct and in fixed points (median perturbations)")
    print(f"{'':<20}" + "".join(f"{search:>16}" for search in SEARCHES))
    for function, inputs, budget in PROBLEMS:
        agents = {each: {"kind": "boolean_net", "search": each, "perturbations": budget} for each in SEARCHES}
        task = {"kind": "boolean", "function": function, "inputs": inputs}
        runs = cogserve.run({"seed": seed, "participants": RUNS, "task": task, "agents": agents}).participants
        cells = [
            f"{len(rows.query('learned == accuracy == period == 1'))} ({rows['perturbations'].median():,.0f})"
            for _, rows in runs.groupby("condition")
        ]
        print(f"{function:<7}{inputs}{budget:>12,}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
