"""Reading the text and YAML files that users write, within limits.

A YAML result is always fit for JSON: keys are text as written, timestamps stay text, numbers are
finite, and no two parts of it share an object.
"""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from yaml.composer import Composer

from grigri.charms.yaml_scalars import PLAIN, TAG, scalar_value
from grigri.domain.errors import Invalid, NotFound, quoted

try:
    from yaml import CSafeLoader as SafeLoader
except ImportError:  # PyYAML was built without libyaml.
    from yaml import SafeLoader  # type: ignore[assignment]

MAX_DOCUMENT_BYTES = 4 * 2**20
MAX_DEPTH = 64
MAX_VALUES = 200_000  # like the depth and the size, counted with every alias expanded

_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
_RESPACE = "replace its no-break spaces with plain ones"
_ODD_SPACING = "(?:-|[a-z0-9_-]+:)?[\xa0\u2000-\u200b\u202f\u3000\ufeff]"
_SURROGATE_PAIR = rb"\\u[dD][89abAB]..\\u[dD][c-fC-F].."

IsText = Callable[[tuple[str, ...]], bool]  # whether the field under these keys holds text


def read_bytes(path: Path) -> bytes:
    """At most one byte past the limit, so that whatever parses it can tell."""
    source = quoted(path, limit=300)
    try:
        with path.open("rb") as file:
            return file.read(MAX_DOCUMENT_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        raise NotFound(f"file {source} not found") from None
    except OSError as error:
        raise Invalid(f"cannot read {source}: {error.strerror}") from None


def read_text(path: Path) -> str:
    return decode_text(read_bytes(path), source=quoted(path, limit=300))


def decode_text(data: bytes, *, source: str) -> str:
    """UTF-8 text, with "\\n" for its line ends."""
    text = exact_text(data, source=source, encoding="utf-8-sig")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def exact_text(data: bytes, *, source: str, encoding: str = "utf-8") -> str:
    """For a value that is passed on, and so must keep every byte."""
    _check_size(len(data), source)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        raise _not_utf8(_place(source, error.object, error.start)) from None


def read_yaml(path: Path, is_text: IsText | None = None) -> Any:
    return load_yaml(read_bytes(path), source=quoted(path, limit=300), is_text=is_text)


def load_yaml(data: bytes | str, *, source: str, is_text: IsText | None = None) -> Any:
    """The one document in `data`, or None."""
    return ParsedYaml(data, source=source).document(is_text=is_text)


class ParsedYaml:
    """YAML that is parsed once, and can then be read in several ways. `source` names it in errors.

    Give a file as bytes: the parser decodes them, from UTF-8 or UTF-16 as YAML allows.
    """

    def __init__(self, data: bytes | str, *, source: str) -> None:
        data = data.encode(errors="surrogatepass") if isinstance(data, str) else data
        _check_size(len(data), source)
        try:
            composer = _Composer(_without_surrogates(data), source)
            self._roots = composer.roots()
        except yaml.reader.ReaderError as error:
            raise _character_error(error, data, source) from None
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(error, data, source) from None
        self._source = source
        self.keys_with_anchors = composer.keys_with_anchors  # the top keys above any anchor

    def documents(self, *, as_written: bool = False, is_text: IsText | None = None) -> list[Any]:
        """With `as_written`, plain scalars in them stay text: 0644 is not 420, nor yes True.

        Where `is_text` holds, so do those whose spelling would be lost, like 1.10 and unlike 1.1.
        """
        constructor = _Constructor(self._source, as_written, is_text)
        return [constructor.document(root) for root in self._roots]

    def document(self, *, as_written: bool = False, is_text: IsText | None = None) -> Any:
        """The only one, or None."""
        found = self.documents(as_written=as_written, is_text=is_text)
        documents = [each for each in found if each is not None]
        if len(documents) > 1:
            raise Invalid(f"{self._source} holds {len(documents)} YAML documents", cure="keep one")
        return documents[0] if documents else None


class _Composer(SafeLoader, Composer):
    """Turns text into nodes, within limits.

    It composes in Python even beside libyaml, whose composer cannot be stopped at a limit.
    """

    def __init__(self, data: bytes, source: str) -> None:
        super().__init__(data)
        self._source = source
        self._finished: dict[str, yaml.Node] = {}  # by anchor
        self.keys_with_anchors: set[str] = set()
        self._top_key = ""
        self._line = self._depth = self._values = self._size = 0

    def roots(self) -> list[Any]:
        """A node for each document."""
        roots = []
        try:
            while Composer.check_node(self):
                roots.append(self.compose_document())
        except (ValueError, OverflowError):  # how the Python parser meets such as "\UFFFFFFFF"
            raise _at_line(Invalid("invalid Unicode escape"), self._source, self._line) from None
        except Invalid as error:
            raise _at_line(error, self._source, self._line) from None
        return roots

    def resolve(self, kind: type, value: str | None, implicit: Any) -> str:
        return PLAIN if kind is yaml.ScalarNode and implicit[0] else "!"

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        event: Any = self.peek_event()
        self._line = event.start_mark.line
        if isinstance(event, yaml.AliasEvent):
            self.get_event()
            if (name := str(event.anchor)) not in self._finished:
                raise Invalid(f"alias {quoted(name)} names no earlier, finished anchor")
            self._count_copy(self._finished[name], self._depth)
            return self._finished[name]
        self._count(getattr(event, "value", None), self._depth)
        if self._depth == 1 and isinstance(index, yaml.ScalarNode):
            self._top_key = index.value
        self.anchors = {}  # or PyYAML would refuse to define an anchor again, as YAML allows
        self._depth += 1
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        node.tag = event.tag or node.tag  # PyYAML takes "!" for no tag
        if node.tag == PLAIN:
            _check_spaces(node, index)
        if event.anchor:
            self._finished[event.anchor] = node
            self.keys_with_anchors.add(self._top_key)
        return node

    def _count_copy(self, node: yaml.Node, depth: int) -> None:
        self._count(node.value, depth)
        if isinstance(node, yaml.CollectionNode):
            for item in node.value:
                for child in item if isinstance(item, tuple) else (item,):
                    self._count_copy(child, depth + 1)

    def _count(self, value: object, depth: int) -> None:
        self._values += 1
        if self._values > MAX_VALUES:
            raise Invalid(f"more than the limit of {MAX_VALUES} values, with aliases expanded")
        if isinstance(value, str):
            self._size += len(value.encode())
            _check_size(self._size, "the text, with aliases expanded,")
        elif depth >= MAX_DEPTH:
            raise Invalid(_TOO_DEEP)


class _Constructor:
    """Turns nodes into values, with Juju's meaning of scalars and a new copy for each alias."""

    def __init__(self, source: str, as_written: bool, is_text: IsText | None) -> None:
        self._source, self._as_written, self._is_text = source, as_written, is_text
        self._keys: list[str] = []  # those above the node that is being constructed
        self._line = 0

    def document(self, root: yaml.Node) -> Any:
        self._line = root.start_mark.line
        try:
            return scalar_value(root) if isinstance(root, yaml.ScalarNode) else self._value(root)
        except Invalid as error:
            raise _at_line(error, self._source, self._line) from None

    def _value(self, node: yaml.Node) -> Any:
        self._line = node.start_mark.line
        if isinstance(node, yaml.ScalarNode):
            value = scalar_value(node)
            return node.value if self._keeps_text(node, value) else value
        if node.tag not in ("!", TAG + "map", TAG + "seq"):
            raise Invalid(f"unsupported tag {quoted(node.tag)}")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node)
        return [self._value(child) for child in node.value]

    def _keeps_text(self, node: yaml.ScalarNode, value: object) -> bool:
        if isinstance(value, str):
            return False
        if self._as_written or not self._is_text:
            return self._as_written
        is_respelt = node.tag == PLAIN and value is not None and json.dumps(value) != node.value
        return is_respelt and self._is_text(tuple(key for key in self._keys if key != "<<"))

    def _mapping(self, node: yaml.MappingNode) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: list[dict[str, Any]] = []
        for key, child in node.value:
            self._line = key.start_mark.line
            if not isinstance(key, yaml.ScalarNode):
                cure = "quote text that starts with { or ["
                raise Invalid("a key is a list or a mapping", cure=cure)
            scalar_value(key)  # Its text is what counts, but a tag must still fit.
            if key.value in own:
                raise Invalid(f"key {quoted(key.value)} appears twice", cure="keep one")
            self._keys.append(key.value)
            value = self._value(child)
            self._keys.pop()
            if key.value != "<<":
                own[key.value] = value
                continue
            self._line = key.start_mark.line
            for mapping in value if isinstance(value, list) else [value]:
                if not isinstance(mapping, dict):
                    raise Invalid("<< can merge only mappings")
                merged.append(mapping)
        return {k: v for mapping in (*reversed(merged), own) for k, v in mapping.items()}


def _without_surrogates(data: bytes) -> bytes:
    """JSON escapes a character past U+FFFF as a pair, which is the only JSON that YAML lacks."""
    if not re.search(_SURROGATE_PAIR, data):
        return data
    try:
        json.loads(data)
    except (ValueError, RecursionError):
        return data
    return re.sub(
        _SURROGATE_PAIR + rb"|\\\\",
        lambda m: m[0] if len(m[0]) == 2 else json.loads(b'"%s"' % m[0]).encode(),
        data,
    )


def _check_spaces(node: yaml.ScalarNode, index: object) -> None:
    """To YAML a no-break space is a letter, so a line that is indented with them is misread.

    `index` is a value's key, an item's number, or None for a key.
    """
    if node.value.isascii() or isinstance(index, int):
        return
    follows_key = isinstance(index, yaml.Node) and index.end_mark.line == node.start_mark.line
    if not follows_key and re.match(_ODD_SPACING, node.value):
        raise Invalid("it is laid out with characters that only look like spaces", cure=_RESPACE)


def _check_size(size: int, source: str) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise Invalid(f"{source} is larger than the limit of {MAX_DOCUMENT_BYTES // 2**20} MiB")


def _place(source: str, data: bytes, offset: int) -> str:
    line = data.count(b"\n", 0, offset) + 1
    return f"{source}, line {line}"


def _not_utf8(place: str) -> Invalid:
    return Invalid(f"{place}: not UTF-8 text", cure="save it as UTF-8")


def _at_line(error: Invalid, source: str, index: int) -> Invalid:
    return Invalid(f"{source}, line {index + 1}: {error.cause}", cure=error.cure)


def _character_error(error: yaml.reader.ReaderError, data: bytes, source: str) -> Invalid:
    place = _place(source, data, error.position)
    if "not allowed" not in error.reason:
        return _not_utf8(place)
    return Invalid(f"{place}: character {quoted(chr(error.character))} is not allowed in YAML")


def _syntax_error(error: yaml.MarkedYAMLError, data: bytes, source: str) -> Invalid:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    if "nesting depth" in str(error.problem):  # libyaml reads ahead, and may notice first
        return Invalid(f"{source}, line {line}: {_TOO_DEEP}")
    problem = " ".join(f"{error.problem} {error.context or ''}".split())
    cure = _likely_cure(data.decode("utf-8-sig", "replace").split("\n")[:line])
    return Invalid(f"{source}, line {line}: invalid YAML: {problem}", cure=cure)


def _likely_cure(lines: list[str]) -> str | None:
    """`lines` end with the one at which the parser gave up."""
    if lines[-1].lstrip(" ").startswith("\t"):
        return "indent with spaces, not tabs"
    if lines[-1].startswith("```"):
        return "remove the ``` lines of Markdown"
    if any("\xa0" in line for line in lines[-3:]):
        return _RESPACE
    return None
