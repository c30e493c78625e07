"""The one reader of text and YAML files.

Values are built from the parser's events in a loop, so no input can exhaust a stack, and each
limit stops the reading where it is passed. A result is always fit for JSON: keys are text as
written, timestamps stay text, numbers are finite, and no two parts of it share an object.
"""

import codecs
import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from grigri.charms.yaml_scalars import TAG, scalar_value
from grigri.domain.errors import Invalid, NotFound, quoted

MAX_DOCUMENT_BYTES = 4 * 2**20
MAX_DEPTH = 64
MAX_VALUES = 200_000  # like the depth and the size, counted with every alias expanded

_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MERGE = "<<"
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"


def read_text(path: Path) -> str:
    """A text file's content, with "\\n" for line ends, however an editor saved it."""
    source = quoted(path, limit=300)
    try:
        with path.open("rb") as file:
            return decode_text(file.read(MAX_DOCUMENT_BYTES + 1), source=source)
    except (FileNotFoundError, NotADirectoryError):
        raise NotFound(f"file {source} not found") from None
    except OSError as error:
        raise Invalid(f"cannot read {source}: {error.strerror}") from None


def decode_text(data: bytes, *, source: str) -> str:
    """Decode UTF-8, or UTF-16 that starts with its byte order mark."""
    if len(data) > MAX_DOCUMENT_BYTES:
        raise _too_large(source)
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Invalid(f"{source}, line {line}: not UTF-8 text", cure="save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_yaml(path: Path) -> Any:
    return load_yaml(read_text(path), source=quoted(path, limit=300))


def load_yaml(text: str, *, source: str, as_written: bool = False) -> Any:
    """The one document in `text`, or None. `source` names the text in errors.

    With `as_written`, plain scalars within it stay text: 0644 is not 420, and yes is not True.
    """
    found = load_yaml_documents(text, source=source, as_written=as_written)
    documents = [each for each in found if each is not None]
    if len(documents) > 1:
        raise Invalid(f"{source} holds {len(documents)} YAML documents", cure="keep one")
    return documents[0] if documents else None


def load_yaml_documents(text: str, *, source: str, as_written: bool = False) -> list[Any]:
    if len(text) > MAX_DOCUMENT_BYTES:
        raise _too_large(source)
    if bad := yaml.reader.Reader.NON_PRINTABLE.search(text):
        line = text.count("\n", 0, bad.start()) + 1
        raise Invalid(f"{source}, line {line}: character {quoted(bad[0])} is not allowed in YAML")
    builder = _Builder(as_written)
    try:
        for event in yaml.parse(text, Loader=_Parser):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, source) from None
    except (ValueError, OverflowError):  # how the pure Python parser meets such as "\UFFFFFFFF"
        raise Invalid(f"{source}, line {builder.line}: invalid Unicode escape") from None
    except Invalid as error:
        raise Invalid(f"{source}, line {builder.line}: {error.cause}", cure=error.cure) from None
    return builder.documents


def _too_large(source: str) -> Invalid:
    return Invalid(f"{source} is larger than the limit of {MAX_DOCUMENT_BYTES // 2**20} MiB")


def _syntax_error(error: yaml.MarkedYAMLError, text: str, source: str) -> Invalid:
    mark = error.problem_mark
    line = mark.line if mark else 0
    if "nesting depth" in str(error.problem):  # libyaml reads ahead, and may notice first
        return Invalid(f"{source}, line {line + 1}: {_TOO_DEEP}")
    problem = " ".join(f"{error.problem} {error.context or ''}".split())
    return Invalid(
        f"{source}, line {line + 1}: invalid YAML: {problem}",
        cure=_likely_cure(text.split("\n")[: line + 1]),
    )


def _likely_cure(lines: list[str]) -> str | None:
    """`lines` end with the one at which the parser gave up."""
    if lines[-1].lstrip(" ").startswith("\t"):
        return "indent with spaces, not tabs"
    if lines[-1].startswith("```"):
        return "remove the ``` lines of Markdown"
    if any("\xa0" in line for line in lines[-3:]):
        return "replace its no-break spaces with plain ones"
    return None


@dataclass
class _Node:
    """A value, with what it costs to repeat it through an alias."""

    value: Any
    text: str | None = None  # a scalar as it was written
    values: int = 1
    size: int = 0
    height: int = 0


@dataclass
class _OpenCollection:
    node: _Node
    anchor: str | None
    key: str | None = None
    merged: dict[str, Any] | None = None

    def add(self, child: _Node) -> None:
        self.node.values += child.values
        self.node.size += child.size
        self.node.height = max(self.node.height, child.height + 1)
        if isinstance(self.node.value, list):
            self.node.value.append(child.value)
        elif self.key is None:
            self.key = self._new_key(child)
        else:
            self._set(self.key, child.value)
            self.key = None

    def close(self) -> _Node:
        if self.merged:
            self.node.value = self.merged | self.node.value
        return self.node

    def _new_key(self, child: _Node) -> str:
        if child.text is None:
            raise Invalid("a key is a list or a mapping", cure="quote text that starts with { or [")
        if child.text in self.node.value:
            raise Invalid(f"key {quoted(child.text)} appears twice", cure="keep one")
        return child.text

    def _set(self, key: str, value: Any) -> None:
        if key != _MERGE:
            self.node.value[key] = value
            return
        for mapping in value if isinstance(value, list) else [value]:
            if not isinstance(mapping, dict):
                raise Invalid("<< can merge only mappings")
            self.merged = mapping | (self.merged or {})


class _Builder:
    def __init__(self, as_written: bool) -> None:
        self._as_written = as_written
        self.documents: list[Any] = []
        self.line = 1
        self._open: list[_OpenCollection] = []
        self._anchors: dict[str, _Node] = {}
        self._values = 0
        self._size = 0

    def take(self, event: yaml.Event) -> None:
        if event.start_mark:
            self.line = event.start_mark.line + 1
        if isinstance(event, yaml.ScalarEvent):
            value = scalar_value(event)
            if self._as_written and self._open and not isinstance(value, str):
                value = event.value
            node = _Node(value, text=event.value, size=len(event.value.encode()))
            self._finish(self._admit(node), event.anchor)
        elif isinstance(event, yaml.CollectionStartEvent):
            node = _Node(_empty_collection(event), height=1)
            self._open.append(_OpenCollection(self._admit(node), event.anchor))
        elif isinstance(event, yaml.CollectionEndEvent):
            collection = self._open.pop()
            self._finish(collection.close(), collection.anchor)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise Invalid(f"alias {quoted(event.anchor)} names no earlier, finished anchor")
            self._finish(copy.deepcopy(self._admit(self._anchors[event.anchor])), None)

    def _admit(self, node: _Node) -> _Node:
        self._values += node.values
        self._size += node.size
        if len(self._open) + node.height > MAX_DEPTH:
            raise Invalid(_TOO_DEEP)
        if self._values > MAX_VALUES:
            raise Invalid(f"more than the limit of {MAX_VALUES} values, with aliases expanded")
        if self._size > MAX_DOCUMENT_BYTES:
            raise _too_large("the text, with aliases expanded,")
        return node

    def _finish(self, node: _Node, anchor: str | None) -> None:
        if anchor:
            self._anchors[anchor] = node
        if self._open:
            self._open[-1].add(node)
        else:
            self.documents.append(node.value)


def _empty_collection(event: yaml.CollectionStartEvent) -> dict[str, Any] | list[Any]:
    if event.tag not in (None, "!", TAG + "map", TAG + "seq"):
        raise Invalid(f"unsupported tag {quoted(event.tag)}")
    return {} if isinstance(event, yaml.MappingStartEvent) else []
