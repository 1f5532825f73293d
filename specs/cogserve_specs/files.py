"""Reading a spec from YAML or JSON, with errors that name the line."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import yaml
from pydantic import BaseModel, ValidationError

from cogserve_specs.base import InputError
from cogserve_specs.complaints import complain

Model = TypeVar("Model", bound=BaseModel)
Source: TypeAlias = str | Path | Mapping[str, Any] | BaseModel

MOST_BYTES = 1 << 20
MOST_VALUES = 200_000
DEEPEST = 30

PACKAGE = Path(__file__).parent


def load(source: Source, model: type[Model]) -> Model:
    """A validated spec, from a file's path or a mapping."""
    if isinstance(source, model):
        return source
    document = Document(Path(source)) if isinstance(source, str | Path) else None
    given = document.content if document else dict(cast(Mapping[str, Any], source))
    try:
        return model.model_validate(given, context={"folder": document.path.parent if document else Path()})
    except ValidationError as error:
        complaint = complain(error, model, given)
        raise InputError(
            f"{document.place(complaint.path)}: {complaint}" if document else complaint
        ) from None


def content_of(source: Source) -> Mapping[str, Any]:
    """A spec before validation, to see what sort it is."""
    if isinstance(source, BaseModel):
        return {name: getattr(source, name) for name in source.model_fields_set}
    return Document(Path(source)).content if isinstance(source, str | Path) else source


class Document:
    """A file's content, and the line of each value. Aliases count in full, which stops an alias bomb."""

    def __init__(self, path: Path) -> None:
        bundled = PACKAGE / "bundled" / f"{path}.yaml"
        if re.fullmatch(r"[\w-]{1,50}", str(path)) and bundled.exists() and not path.is_file():
            path = bundled
        self.path = path
        self._lines: dict[tuple[str, ...], int] = {}
        self._values_seen = 0
        try:
            with path.open("rb") as file:
                text = file.read(MOST_BYTES + 1)
            if len(text) > MOST_BYTES:
                raise InputError(f"{path} is over the limit of {MOST_BYTES >> 20} MB for a spec")
            # JSON may be indented with tabs, which YAML forbids, and never holds one inside a string.
            self._loader = yaml.SafeLoader(
                text.replace(b"\t", b" ") if path.suffix.lower() == ".json" else text
            )
            root = self._loader.get_single_node()
            if not isinstance(root, yaml.MappingNode):
                raise InputError(f"{path} is not a spec: it should hold keys and values, such as 'task:'")
            self.content: dict[str, Any] = self._build(root, ())
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        except RecursionError:
            raise InputError(f"{path} is nested more than {DEEPEST} deep") from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(f"{path}, line {line}: {error.problem}") from None
        except yaml.YAMLError:
            raise InputError(f"{path} is not UTF-8 or UTF-16 text; save it as UTF-8") from None

    def place(self, path: tuple[str, ...]) -> str:
        while path and path not in self._lines:
            path = path[:-1]
        return f"{self.path}, line {self._lines[path]}" if path else str(self.path)

    def _build(self, node: yaml.Node, path: tuple[str, ...]) -> Any:
        self._values_seen += 1
        self._lines.setdefault(path, node.start_mark.line + 1)
        if self._values_seen > MOST_VALUES:
            raise InputError(f"{self.path} holds over {MOST_VALUES:,} values once its aliases are expanded")
        if len(path) > DEEPEST:
            raise RecursionError
        if isinstance(node, yaml.SequenceNode):
            return [self._build(item, (*path, str(place))) for place, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path)
        return self._scalar(node, path)

    def _mapping(self, node: yaml.MappingNode, path: tuple[str, ...]) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            where = f"{self.path}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode) or key.value in own:
                raise InputError(f"{where}: each key must be plain text, and appear once")
            if key.tag.endswith(":merge"):
                if not isinstance(value, yaml.MappingNode):
                    raise InputError(f"{where}: '<<' takes one mapping")
                merged |= self._build(value, path)
            else:  # a key stays as typed, so that an option called `no` or `007` keeps its name
                name = _paired(key.value)
                self._lines[(*path, name)] = key.start_mark.line + 1
                own[name] = self._build(value, (*path, name))
        return merged | own

    def _scalar(self, node: yaml.Node, path: tuple[str, ...]) -> Any:
        kind, text = node.tag.rpartition(":")[2], _paired(node.value)
        if kind == "str":
            return text
        # YAML 1.1 would read `no` as false, `010` as 8 and `1:30` as 90. Left as text, they mean what they
        # say: pydantic converts text where a field wants a number or a truth value.
        octal = kind == "int" and text.lstrip("+-")[:1] == "0" and text.lstrip("+-") != "0"
        worded = kind == "bool" and text.lower() not in ("true", "false")
        if octal or worded or kind == "timestamp" or ":" in text:
            return text
        try:
            return self._loader.construct_object(node)
        except ValueError:
            raise InputError(f"{self.place(path)}: {text[:30]!r} is not a usable {kind}") from None


def _paired(text: str) -> str:
    """JSON escapes an emoji as two surrogates, which YAML leaves apart."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
