"""The type checker. It finds a query's mistakes before any model is read, in every branch.

Only the types of settings are left for the evaluation to check, by the same rules.
"""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from grigri.cli.query import syntax
from grigri.cli.query.scopes import (
    BOOLEAN,
    LIST,
    MAP,
    NUMBER,
    SCOPES,
    SETTING,
    TEXT,
    Type,
    many,
    one,
)
from grigri.cli.query.syntax import Node
from grigri.domain.errors import quoted

# Each multiplies the work by the size of its collection.
MAX_NESTED_LOOPS = 4

KEY_TYPES = {MAP: TEXT, LIST: NUMBER}
# How each function is called. They all have a case in `_Checker._call`.
_USAGES = {
    "endsWith": "endsWith(TEXT, SUFFIX)",
    "forEach": "forEach(COLLECTION, NAME => CONDITION)",
    "int": "int(TEXT)",
    "len": "len(VALUE)",
    "print": "print(VALUE)",
    "startsWith": "startsWith(TEXT, PREFIX)",
}
_COLLECTIONS = tuple(map(many, ("application", "machine", "unit")))
SIZED = (TEXT, LIST, MAP, *_COLLECTIONS)
_ORDERED = (NUMBER, TEXT)
_PLAIN = (*_ORDERED, BOOLEAN, LIST, MAP)


def checked(query: str, kind: str) -> Node:
    """The syntax tree of a query that makes sense for that kind of entity."""
    tree = syntax.parse(query)
    _Checker(kind, {}, loops=0).type_of(tree, 1)
    return tree


def expect(node: Node, found: Type, *wanted: Type) -> None:
    if found not in wanted:
        cure = f"it must be {' or '.join(each.description for each in wanted)}"
        raise node.error(f"this is {found.description}", cure)


def whole_number(node: Node, text: str) -> int:
    digits = text[1:] if text.startswith(("+", "-")) else text
    if not (digits.isascii() and digits.isdigit() and len(digits) < 20):
        raise node.error(f"{quoted(text)} is not a whole number", "compare it as text")
    return int(text)


class _Checker:
    def __init__(self, kind: str, parameters: Mapping[str, Type], loops: int) -> None:
        self._kind, self._parameters, self._loops = kind, parameters, loops

    def type_of(self, node: Node, depth: int) -> Type:
        node.check_nesting(depth)
        depth += 1
        match node:
            case syntax.Constant(value=value):
                return {bool: BOOLEAN, str: TEXT}.get(type(value), NUMBER)
            case syntax.Name(name=name):
                return self._parameters.get(name) or self._identifier(node, self._kind, name)
            case syntax.Member(owner=owner, name=name):
                if not (found := self.type_of(owner, depth)).kind:
                    cure = "use a dot only after the parameter of a lambda"
                    raise node.error(f"there is no {quoted(name)} in {found.description}", cure)
                return self._identifier(node, found.kind, name)
            case syntax.Index(target=target, key=key):
                found = self._expect(target, depth, *KEY_TYPES)
                self._expect(key, depth, *([KEY_TYPES[found]] if found != SETTING else _ORDERED))
                return TEXT if found == LIST else SETTING
            case syntax.Comparison():
                self._comparison(node, depth)
                return BOOLEAN
            case syntax.Logic(operands=operands):
                for operand in operands:
                    self._expect(operand, depth, BOOLEAN)
                return BOOLEAN
            case syntax.Call():
                return self._call(node, depth)
        raise node.error("a lambda is never run here", f"write {_USAGES['forEach']}")

    def _expect(self, node: Node, depth: int, *wanted: Type) -> Type:
        if (found := self.type_of(node, depth)) != SETTING:
            expect(node, found, *wanted)
        return found

    def _identifier(self, node: Node, kind: str, name: str) -> Type:
        if name in SCOPES[kind]:
            return SCOPES[kind][name].type
        if isinstance(node, syntax.Name):
            cure = _suggestion(name, [*self._parameters, *SCOPES[kind]], "put text in quotes, or ")
        else:
            cure = _suggestion(name, SCOPES[kind])
        raise node.error(f"{one(kind).description} has no identifier {quoted(name)}", cure)

    def _comparison(self, node: syntax.Comparison, depth: int) -> None:
        comparable = _PLAIN if node.operator in ("==", "!=") else _ORDERED
        left, right = (self._expect(side, depth, *comparable) for side in (node.left, node.right))
        if left != right and SETTING not in (left, right):
            cause = f"cannot compare {left.description} with {right.description}"
            raise node.error(cause, "put quotes around text, and around nothing else")

    def _call(self, node: syntax.Call, depth: int) -> Type:
        match node.function, node.arguments:
            case "len", [value]:
                self._expect(value, depth, *SIZED)
                return NUMBER
            case "print", [value]:
                return self.type_of(value, depth)
            case "int", [text]:
                self._expect(text, depth, TEXT)
                if isinstance(text, syntax.Constant):
                    whole_number(text, str(text.value))
                return NUMBER
            case "startsWith" | "endsWith", [text, part]:
                self._expect(text, depth, TEXT)
                self._expect(part, depth, TEXT)
                return BOOLEAN
            case "forEach", [collection, syntax.Lambda() as condition]:
                self._loop(collection, condition, depth)
                return BOOLEAN
        if usage := _USAGES.get(node.function):
            raise node.error(f"these are not the arguments of {node.function}", f"write {usage}")
        cause = f"there is no function {quoted(node.function)}"
        raise node.error(cause, _suggestion(node.function, _USAGES))

    def _loop(self, collection: Node, condition: syntax.Lambda, depth: int) -> None:
        if self._loops == MAX_NESTED_LOOPS:
            cause = f"forEach is nested past {MAX_NESTED_LOOPS} levels"
            raise condition.error(cause, "simplify the query")
        expect(collection, found := self.type_of(collection, depth), *_COLLECTIONS)
        parameters = {**self._parameters, condition.parameter: one(found.member_kind)}
        inner = _Checker(self._kind, parameters, self._loops + 1)
        for statement in condition.body:
            inner.type_of(statement, depth)


def _suggestion(name: str, known: Iterable[str], other_cure: str = "") -> str:
    if near := get_close_matches(name[:100], known := list(known), n=1, cutoff=0.75):
        return f"did you mean {quoted(near[0])}?"
    return f"{other_cure}use one of: {', '.join(known)}"
