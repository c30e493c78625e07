"""The parser of queries: text in, a syntax tree out. It works by precedence climbing."""

import re
from collections.abc import Iterator

from grigri.domain.errors import Invalid, quoted
from grigri.domain.frozen import frozen

MAX_LENGTH = 8192
MAX_NESTING = 64

_TOKEN = re.compile(
    r"""(?P<number>[0-9][0-9.]*)
      | (?P<name>[^\W\d][\w-]*)
      | (?P<text>"[^"\n]*"|'[^'\n]*')
      | [=!<>]= | => | && | \|\| | \S""",
    re.VERBOSE,
)
_NUMBER = re.compile(r"[0-9]{1,19}(\.[0-9]*)?")
_BOOLEANS = {"true": True, "false": False}
_LOOSEST_FIRST = ("||", "&&", "== !=", "< <= > >=", "( =>", "[ .")
_PRECEDENCE = {
    operator: level for level, row in enumerate(_LOOSEST_FIRST, 1) for operator in row.split()
}
_CURES = {
    **dict.fromkeys("\"'", "close the quotes on the same line"),
    **dict.fromkeys(("&", "and"), "write &&"),
    **dict.fromkeys(("|", "or"), "write ||"),
    **dict.fromkeys(("!", "not"), "write != or == false"),
    "=": "write ==",
}


@frozen
class Node:
    position: str  # like "column 8"

    def error(self, cause: str, cure: str) -> Invalid:
        return Invalid(f"invalid query at {self.position}: {cause}", cure=cure)

    def check_nesting(self, depth: int) -> None:
        if depth > MAX_NESTING:
            raise self.error(f"it is nested past {MAX_NESTING} levels", "simplify it")


@frozen
class Token(Node):
    kind: str  # "number", "name", "text", "end", or else the operator itself
    text: str


@frozen
class Constant(Node):
    value: bool | int | float | str


@frozen
class Name(Node):
    name: str


@frozen
class Member(Node):
    """`owner.name`"""

    owner: Node
    name: str


@frozen
class Index(Node):
    """`target[key]`"""

    target: Node
    key: Node


@frozen
class Call(Node):
    function: str
    arguments: tuple[Node, ...]


@frozen
class Lambda(Node):
    """`parameter => first; last`, whose result is that of the last."""

    parameter: str
    body: tuple[Node, ...]


@frozen
class Comparison(Node):
    operator: str
    left: Node
    right: Node


@frozen
class Logic(Node):
    """A whole run of `&&`, or of `||`, so that a long one is not a deep tree."""

    operator: str
    operands: tuple[Node, ...]


def parse(query: str) -> Node:
    if len(query) > MAX_LENGTH:
        raise Invalid(f"the query is past {MAX_LENGTH} characters", cure="shorten it")
    return _Parser(query).query()


def _tokens(query: str) -> Iterator[Token]:
    for found in _TOKEN.finditer(query):
        yield Token(_position(query, found.start()), found.lastgroup or found[0], found[0])
    yield Token(_position(query, len(query)), "end", "")


def _position(query: str, offset: int) -> str:
    line, column = query.count("\n", 0, offset) + 1, offset - query.rfind("\n", 0, offset)
    return f"line {line}, column {column}" if "\n" in query else f"column {column}"


class _Parser:
    def __init__(self, query: str) -> None:
        self._tokens = _tokens(query)
        self._next = next(self._tokens)
        self._depth = 0

    def query(self) -> Node:
        tree = self._expression()
        self._accept(";")
        if self._next.kind != "end":
            raise self._unexpected("join conditions with && or ||")
        return tree

    def _expression(self, above: int = 0) -> Node:
        """It ends at the first operator whose precedence is not above the given one."""
        self._depth += 1
        self._next.check_nesting(self._depth)
        tree = self._operand()
        while _PRECEDENCE.get(self._next.kind, 0) > above:
            tree = self._operation(tree, self._take())
        self._depth -= 1
        return tree

    def _operand(self) -> Node:
        if self._next.kind not in ("number", "text", "name", "("):
            raise self._unexpected("put an identifier, a number or quoted text there")
        match token := self._take():
            case Token(kind="number"):
                return Constant(token.position, _number(token))
            case Token(kind="text"):
                return Constant(token.position, token.text[1:-1])
            case Token(kind="name") if token.text.lower() in _BOOLEANS:
                return Constant(token.position, _BOOLEANS[token.text.lower()])
            case Token(kind="name"):
                return Name(token.position, token.text)
        return self._enclosed(")")

    def _operation(self, left: Node, operator: Token) -> Node:
        kind = operator.kind
        match kind, left:
            case "[", _:
                return Index(operator.position, left, self._enclosed("]"))
            case ".", _:
                return self._member(left)
            case "(", Name(position, name):
                arguments = () if self._next.kind == ")" else self._series(",")
                self._close(")")
                return Call(position, name, arguments)
            case "=>", Name(position, name):
                return Lambda(position, name, self._series(";"))
            case "(" | "=>", _:
                raise operator.error(f"unexpected {quoted(kind)}", "put a name before it")
            case "&&" | "||", _:
                return Logic(left.position, kind, (left, *self._series(kind, _PRECEDENCE[kind])))
        return Comparison(operator.position, kind, left, self._expression(_PRECEDENCE[kind]))

    def _member(self, owner: Node) -> Member:
        if self._next.kind not in ("name", "text"):
            raise self._unexpected("put an identifier after the dot")
        token = self._take()
        name = token.text if token.kind == "name" else token.text[1:-1]
        return Member(token.position, owner, name)

    def _series(self, separator: str, above: int = 0) -> tuple[Node, ...]:
        items = [self._expression(above)]
        while self._accept(separator):
            items.append(self._expression(above))
        return tuple(items)

    def _enclosed(self, bracket: str) -> Node:
        tree = self._expression()
        self._close(bracket)
        return tree

    def _close(self, bracket: str) -> None:
        if not self._accept(bracket):
            raise self._unexpected(f"put an operator or {quoted(bracket)} there")

    def _accept(self, kind: str) -> bool:
        if is_next := self._next.kind == kind:
            self._take()
        return is_next

    def _take(self) -> Token:
        token, self._next = self._next, next(self._tokens)
        return token

    def _unexpected(self, cure: str) -> Invalid:
        token = self._next
        match token.kind:
            case "end":
                cause = "it ends too soon"
            case '"' | "'":
                cause = "this text has no end"
            case _:
                cause = f"unexpected {quoted(token.text)}"
        return token.error(cause, _CURES.get(token.text, cure))


def _number(token: Token) -> int | float:
    if not _NUMBER.fullmatch(token.text):
        raise token.error(f"{quoted(token.text)} is not a number", "put it in quotes if it is text")
    return float(token.text) if "." in token.text else int(token.text)
