"""The promises of the two contracts, as checks that run against any server.

Each check is a function whose name is the promise. It takes a `Subject`, and raises if the promise is broken.
"""

from collections.abc import Callable
from inspect import getmembers, isfunction
from typing import Any

from cogserve.conformance import agent, cohort, environment
from cogserve.conformance.subjects import AgentSubject, Subject


def promises(subject: type[Subject]) -> dict[str, Callable[[Any], None]]:
    modules = (cohort, agent if issubclass(subject, AgentSubject) else environment)
    found = (pair for module in modules for pair in getmembers(module, isfunction))
    return {name: function for name, function in found if name.startswith("test_")}
