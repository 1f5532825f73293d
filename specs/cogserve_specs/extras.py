"""The optional parts of the package."""

from importlib.util import find_spec

from cogserve_specs.base import InputError


def require_extra(extra: str, module: str, needed_by: str) -> None:
    if not find_spec(module):
        raise InputError(f"{needed_by} needs the '{extra}' extra; in a clone, run: pip install '.[{extra}]'")
