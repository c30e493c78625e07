"""The evaluation of a checked query, which keeps the values that it read to explain its result."""

import json
import operator
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from grigri.cli.query import syntax
from grigri.cli.query.checking import KEY_TYPES, SIZED, expect, whole_number
from grigri.cli.query.scopes import BOOLEAN, LIST, MAP, NUMBER, SETTING, TEXT, Entity, Type
from grigri.cli.query.syntax import Node
from grigri.domain.documents import Json
from grigri.domain.errors import quoted
from grigri.domain.names import natural_order

_Parameters = Mapping[str, Entity]
_TYPES = {bool: BOOLEAN, int: NUMBER, float: NUMBER, str: TEXT, list: LIST, dict: MAP}
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MAX_FINDINGS = 20


class Evaluation:
    def __init__(self, query: Node, subject: Entity) -> None:
        self.subject = subject
        self.printed: list[str] = []
        self._read: defaultdict[Entity, dict[str, Any]] = defaultdict(dict)
        self._settings: dict[str, Any] = {}
        self._failing: list[Entity] = []  # those at which a forEach stopped
        self.holds = _is_true(self._value(query, {}))

    def summary(self) -> Json:
        """What was read of the subject, and of the members of its collections, as Juju shows it."""
        read, properties = self._read[self.subject], self._properties(self.subject)
        members = {}
        for collection in ("applications", "units", "machines"):
            if entities := read.get(collection):
                in_order = sorted(entities, key=lambda each: natural_order(each.name))
                members[collection] = {each.name: self._properties(each) for each in in_order}
            if self.subject.kind == "model":
                properties.pop(collection, None)
        return {"properties": properties, **members}

    def findings(self) -> list[str]:
        """The values that kept the query from holding, like `status is "waiting"`."""
        lines = [f"config[{quoted(key)}] is {_brief(v)}" for key, v in self._settings.items()]
        for entity in dict.fromkeys([self.subject, *self._failing]):
            owner = "" if entity == self.subject else f" of {entity.kind} {entity.name}"
            for name, value in self._read[entity].items():
                if isinstance(value, tuple):
                    lines.append(f"len({name}){owner} is {len(value)}")
                elif not isinstance(value, dict):
                    lines.append(f"{name}{owner} is {_brief(value)}")
        return lines[:_MAX_FINDINGS]

    def _properties(self, entity: Entity) -> Json:
        read = sorted(self._read[entity].items())
        return {name: {} if isinstance(value, tuple) else value for name, value in read}

    def _value(self, node: Node, parameters: _Parameters) -> Any:
        match node:
            case syntax.Constant(value=value):
                return value
            case syntax.Name(name=name):
                return parameters.get(name) or self._identifier(self.subject, name)
            case syntax.Member(owner=owner, name=name):
                return self._identifier(self._value(owner, parameters), name)
            case syntax.Index():
                return self._item(node, parameters)
            case syntax.Comparison(operator=sign, left=left, right=right):
                return _compare(sign, self._value(left, parameters), self._value(right, parameters))
            case syntax.Logic(operator=sign, operands=operands):
                values = (self._typed(operand, parameters, BOOLEAN) for operand in operands)
                return all(values) if sign == "&&" else any(values)
        assert isinstance(node, syntax.Call)
        return self._call(node, parameters)

    def _typed(self, node: Node, parameters: _Parameters, *wanted: Type) -> Any:
        value = self._value(node, parameters)
        if not isinstance(value, tuple):  # No setting is a collection, so that has been checked.
            expect(node, _type_of(value), *wanted)
        return value

    def _identifier(self, entity: Entity, name: str) -> Any:
        if name not in (read := self._read[entity]):
            read[name] = entity.value(name)
        return read[name]

    def _item(self, node: syntax.Index, parameters: _Parameters) -> Any:
        target = self._typed(node.target, parameters, *KEY_TYPES)
        key = self._typed(node.key, parameters, KEY_TYPES[_type_of(target)])
        if isinstance(target, list):
            if not isinstance(key, int) or not 0 <= key < len(target):
                cause = f"there is no item {key} in a list of {len(target)}"
                raise node.error(cause, "count from 0, and test its len() first")
        elif key not in target:
            raise node.error(f"there is no key {quoted(key)}", "run 'grigri model-config' for them")
        elif target is self.subject.model.config:
            self._settings[key] = target[key]
        return target[key]

    def _call(self, node: syntax.Call, parameters: _Parameters) -> Any:
        match node.function, node.arguments:
            case "len", [sized]:
                value = self._typed(sized, parameters, *SIZED)
                return len(value.encode(errors="replace") if isinstance(value, str) else value)
            case "print", [anything]:
                self.printed.append(_text(value := self._value(anything, parameters)))
                return value
            case "int", [text]:
                return whole_number(text, self._typed(text, parameters, TEXT))
            case "forEach", [collection, syntax.Lambda() as condition]:
                return self._for_each(self._value(collection, parameters), condition, parameters)
        whole, part = (self._typed(each, parameters, TEXT) for each in node.arguments)
        return whole.startswith(part) if node.function == "startsWith" else whole.endswith(part)

    def _for_each(
        self, members: tuple[Entity, ...], condition: syntax.Lambda, parameters: _Parameters
    ) -> bool:
        """False for no members, so that a wait does not end before the first has been added."""
        for member in members:
            inner = {**parameters, condition.parameter: member}
            *_, result = (self._value(statement, inner) for statement in condition.body)
            if not _is_true(result):
                self._failing.append(member)
                return False
        return bool(members)


def _type_of(value: object) -> Type:
    return _TYPES.get(type(value), SETTING)


def _is_true(value: Any) -> bool:
    return bool(value >= 1 if _type_of(value) == NUMBER else value)


def _compare(sign: str, left: Any, right: Any) -> bool:
    """A setting of another type is unequal, and neither less nor greater."""
    is_same_type = _type_of(left) == _type_of(right)
    if sign in _ORDERS:
        return is_same_type and _type_of(left) in (NUMBER, TEXT) and _ORDERS[sign](left, right)
    return bool(is_same_type and left == right) == (sign == "==")


def _text(value: object) -> str:
    if isinstance(value, Entity):
        return value.name
    if isinstance(value, str):
        return value
    return json.dumps(value, default=_text, ensure_ascii=False)


def _brief(value: object) -> str:
    return quoted(value) if isinstance(value, str) else quoted(_text(value))[1:-1]
