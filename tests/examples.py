"""A small spec of every registered kind, so that a new kind is tested as soon as it is registered."""

from cogserve_specs.experiment import OneAgent, OneTask
from cogserve_specs.files import load
from cogserve_specs.kinds import AGENTS, TASKS

# What differs from the defaults, only to keep the tests quick.
SMALL_TASKS = {"bandit": {"trials": 30}, "iowa": {"trials": 30, "shuffle": "blocks"}}
SMALL_AGENTS = {}

LEARNERS = ["ibl", "sarsa_cc", "dqn", "boolean_net"]
TASK_KINDS = [kind for kind in TASKS.built_in if kind != "external"]
AGENT_KINDS = [kind for kind in AGENTS.built_in if kind != "external"]


def small_task(kind):
    return load({"task": {"kind": kind, **SMALL_TASKS.get(kind, {})}}, OneTask).task


def small_agent(kind):
    return load({"agent": {"kind": kind, **SMALL_AGENTS.get(kind, {})}}, OneAgent).agent


PAIRS = [
    (agent, task)
    for agent in AGENT_KINDS
    for task in TASK_KINDS
    if not small_agent(agent).objection(small_task(task))
]
"""Every pair that `cogserve check` accepts."""
