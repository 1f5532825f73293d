"""A model's methods, and all that they call, compiled with bounds checks."""

from collections.abc import Callable
from functools import wraps
from types import CellType, FunctionType, ModuleType
from typing import Any

from numba.extending import overload_attribute, overload_method

from cogserve_services.engine.loops import Loops, Parts, loops_for
from cogserve_services.engine.people import Layout
from cogserve_services.engine.person_type import new_person_type, person_maker
from cogserve_services.numerics.compiled import CHECKED, checked_function, generated_kernel
from cogserve_specs.model import Model, Parameter, Tracked
from cogserve_specs.model_code import METHODS, is_authors, members, names_in, outer_values, plain


def compiled_loops(model: type[Model], layout: Layout, digest: str) -> Loops:
    """Nothing is compiled, or read from the cache, until it is first called."""
    translate, own = _Translation(digest), members(model)
    person_type = new_person_type(f"{model.__name__}_{digest}", layout)
    for name, member in own.items():
        if not isinstance(member, Parameter | Tracked):
            _attach(person_type, name, member, translate)

    def kernel(function: Any) -> Any:
        return generated_kernel(
            function, model.kind, digest, __name__ if function.__name__ in Loops._fields else None
        )

    people = (kernel(person_maker(person_type(may_change))) for may_change in (True, False))
    return loops_for(Parts(*(translate(own[name]) for name in METHODS), *people), kernel)


class _Translation:
    """Copies of an author's functions that call each other compiled, with their constants as they are now."""

    def __init__(self, digest: str) -> None:
        self.digest, self.done = digest, dict[FunctionType, Any]()

    def __call__(self, value: Any, mentioned: set[str] = set()) -> Any:  # noqa: B006 - never changed
        value = plain(value)
        if isinstance(value, list):  # numba takes no list for a constant
            return tuple(self(each) for each in value)
        if not is_authors(value):
            return value
        if isinstance(value, FunctionType):
            return self.done.get(value) or self._function(value)
        namespace = ModuleType(value.__name__)  # of a module or a class
        for name in mentioned & set(dir(value)):
            setattr(namespace, name, self(getattr(value, name), mentioned - {name}))
        return namespace

    def _function(self, function: FunctionType) -> Any:
        code = function.__code__
        cells = {name: CellType() for name in code.co_freevars}
        # Cached code imports its module when it is loaded, and the author's may not be there next time.
        copy = FunctionType(code, {"__name__": __name__}, None, function.__defaults__, tuple(cells.values()))
        copy.__qualname__ = f"{function.__qualname__}_{self.digest}"  # machine code is linked by name
        self.done[function] = checked_function(copy)
        for name, value in outer_values(function).items():
            if name in cells:
                cells[name].cell_contents = self(value, names_in(code))
            else:
                copy.__globals__[name] = self(value, names_in(code))
        return self.done[function]


def _attach(person_type: type, name: str, member: Any, translate: Callable[[Any], Any]) -> None:
    """Make a helper method, a property or a constant of the class an attribute of `self`."""
    value = translate(member)
    if isinstance(member, staticmethod):
        _method(person_type, name, lambda self, *arguments: value(*arguments))
    elif isinstance(member, FunctionType):
        _method(person_type, name, value.py_func)
    elif isinstance(member, property):
        overload_attribute(person_type, name)(lambda self: lambda self: value(self))
    else:
        overload_attribute(person_type, name)(lambda self: lambda self: value)


def _method(person_type: type, name: str, function: Any) -> None:
    for_any_types = wraps(function)(lambda *_, **__: function)
    overload_method(person_type, name, jit_options=CHECKED)(for_any_types)
