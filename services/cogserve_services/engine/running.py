"""A model's loops, compiled or plain. Whatever goes wrong in them becomes one message."""

import os
from functools import cache, cached_property
from typing import Any

import numpy as np

from cogserve_api.arrays import Ints
from cogserve_api.errors import InvalidArgument
from cogserve_services.engine import mistakes
from cogserve_services.engine.compiling import compiled_loops
from cogserve_services.engine.loops import END, FIRST, MEMBER, TRIAL, Loops, loops_for
from cogserve_services.engine.people import Layout, People
from cogserve_services.engine.plain import plain_parts
from cogserve_specs.model_spec import ModelSpec

_NOT_BEGUN = -1


class Engine:
    def __init__(self, spec_class: type[ModelSpec], is_plain: bool) -> None:
        self.model, self.layout = spec_class.model, Layout(spec_class)
        self._compiled = None if is_plain else compiled_loops(self.model, self.layout, spec_class.code)

    def run(self, loop: str, turns: int, people: People, *arguments: Any) -> None:
        at = np.array([0, turns, _NOT_BEGUN, 0])
        if not self._compiled:
            self._run_plain(loop, at, people, *arguments)
            return
        try:
            getattr(self._compiled, loop)(at, people, *arguments)
        except MemoryError:
            raise
        except Exception as error:
            # Compiled code keeps no lines, and numba's words are not Python's. So Python takes the same turn.
            has_begun, at[END] = at[MEMBER] != _NOT_BEGUN, at[FIRST] + 1
            if has_begun and loop == "learn":
                people.tracked[at[MEMBER]] = people.spare
            self._run_plain(loop, at.copy(), people._replace(tracked=people.tracked.copy()), *arguments)
            if has_begun:
                raise self._failure(loop, error, at, people) from error
            raise InvalidArgument(mistakes.not_compiled(self.model, _method_of(loop), error)) from error

    @cached_property
    def _plain(self) -> Loops:
        return loops_for(plain_parts(self.model, self.layout), lambda function: function)

    def _run_plain(self, loop: str, at: Ints, people: People, *arguments: Any) -> None:
        try:
            with np.errstate(all="ignore"):  # as in compiled code
                getattr(self._plain, loop)(at, people, *arguments)
        except Exception as error:
            raise self._failure(loop, error, at, people) from error

    def _failure(self, loop: str, error: Exception, at: Ints, people: People) -> InvalidArgument:
        given = dict(zip(self.layout.given, people.given[at[MEMBER]], strict=True))
        return InvalidArgument(mistakes.failed(self.model, _method_of(loop), error, at[TRIAL], given))


def engine_for(spec_class: type[ModelSpec]) -> Engine:
    return _engine(spec_class, not spec_class.model.compiled or bool(os.environ.get("COGSERVE_PLAIN")))


_engine = cache(Engine)


def _method_of(loop: str) -> str:
    return loop if loop in ("start", "learn") else "prefer"
