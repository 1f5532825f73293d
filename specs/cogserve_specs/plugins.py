"""Users' own kinds: loading them from a file, and handing them to workers. No spec or request leads here."""

import linecache
import pickle
import sys
import traceback
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from cogserve_specs.base import AgentSpec, InputError, TaskSpec
from cogserve_specs.kinds import AGENTS, TASKS
from cogserve_specs.model import Model


class Plugin(NamedTuple):
    path: Path
    source: bytes


_loaded: dict[str, Plugin] = {}  # by the name of its module


def load(path: Path) -> None:
    """Run a file, and add the kinds of its `Model`, `AgentSpec` and `TaskSpec` classes."""
    try:
        _run(Plugin(path.absolute(), path.read_bytes()))
    except OSError as error:
        raise InputError(f"cannot read the plug-in {path}: {error.strerror}") from None


def loaded_paths() -> list[Path]:
    return [plugin.path for plugin in _loaded.values()]


def parcel() -> bytes:
    """What another process needs to know the same kinds: each plug-in's source, and other models by value."""
    models = [
        each for each in AGENTS.added.values() if issubclass(each, Model) and each.__module__ not in _loaded
    ]
    packed = [each for each in map(_by_value, models) if each]
    return pickle.dumps((list(_loaded.values()), packed)) if _loaded or packed else b""


@lru_cache(maxsize=1)
def unpack(sent: bytes) -> None:
    from cogserve_specs.model_spec import make_spec_class

    plugins, models = pickle.loads(sent)
    for plugin in plugins:
        _run(plugin)
    for model, digest in map(pickle.loads, models):
        AGENTS.added[model.kind] = model
        make_spec_class(model, digest)  # its source stayed behind


def _run(plugin: Plugin) -> None:
    name, path = plugin.path.stem, str(plugin.path)
    if name in sys.modules and getattr(sys.modules[name], "__file__", None) != path:
        name = f"plugin_{len(_loaded)}_{name}"
    module, before = ModuleType(name), dict(AGENTS.added)
    module.__file__, sys.modules[name] = path, module
    if str(plugin.path.parent) not in sys.path:  # for the modules beside it
        sys.path.append(str(plugin.path.parent))
    # Digests and messages must show the text that ran, whatever becomes of the file.
    linecache.cache[path] = (0, None, plugin.source.decode(errors="replace").splitlines(keepends=True), path)
    try:
        exec(compile(plugin.source, path, "exec"), vars(module))
    except InputError:
        raise
    except SyntaxError as error:
        raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}") from error
    except Exception as error:
        line = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path
        ][-1]
        raise InputError(f"{path}, line {line}: {type(error).__name__}: {error}") from error
    classes = [each for each in vars(module).values() if isinstance(each, type)]
    kinds = [kind for kind in map(_add_spec, classes) if kind]
    if not kinds and AGENTS.added == before and not set(classes) & set(before.values()):
        raise InputError(f"the plug-in {plugin.path} defines no Model, and no spec of an agent or a task")
    _loaded[name] = plugin


def _add_spec(spec_class: Any) -> str | None:
    if not issubclass(spec_class, AgentSpec | TaskSpec) or spec_class.__module__.startswith(
        "cogserve_specs."
    ):
        return None
    kinds = AGENTS if issubclass(spec_class, AgentSpec) else TASKS
    kind = spec_class.model_fields["kind"].default
    if not isinstance(kind, str):
        return None
    if kind in kinds.built_in:
        raise InputError(f"{spec_class.__name__}: {kind} is a built-in kind; give yours another name")
    kinds.added[kind] = spec_class
    return kind


def _by_value(model: type[Model]) -> bytes | None:
    """None for one that no job can be using: it is unfinished, or holds what could never be compiled."""
    import cloudpickle

    from cogserve_specs.model_code import is_authors, reached

    used = [each for each in (*model.__mro__, *(value for _, value in reached(model))) if is_authors(each)]
    names = {each.__name__ if isinstance(each, ModuleType) else each.__module__ for each in used}
    modules = [
        sys.modules[name] for name in names & sys.modules.keys() if not name.startswith("cogserve_specs.")
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps((model, model.spec_class().digest_of_source())))
    except (InputError, TypeError, pickle.PicklingError):
        return None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
