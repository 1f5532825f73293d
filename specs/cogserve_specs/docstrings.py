"""The docstrings under a model's fields.

Pydantic can read them as each class is made, but that slows every command: see `benchmarks.start_up`.
"""

import ast
import inspect
import itertools
import textwrap


def field_docstrings(model: type) -> dict[str, str]:
    found = {}
    for ancestor in reversed(model.__mro__):
        if getattr(ancestor, "__pydantic_fields__", None) and "model" not in vars(ancestor):  # or generated
            (definition,) = ast.parse(textwrap.dedent(inspect.getsource(ancestor))).body
            for pair in itertools.pairwise(ast.iter_child_nodes(definition)):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[name] = inspect.cleandoc(text)
    return found
