"""What a YAML scalar means when it is read, and so which text must be quoted when it is written."""

import base64
import math
import re
from typing import Any

import yaml

from grigri.domain.config import SHORT_BOOLEANS
from grigri.domain.errors import Invalid, quoted

TAG = "tag:yaml.org,2002:"
PLAIN = "?"  # the tag of a scalar with neither quotes nor a tag of its own

# Plain scalars resolve as they do for Juju: 1e3 is a number, while 22:22 and dates are text.
_NULLS = {"", "~", "null", "Null", "NULL"}
_BOOLEANS = {
    spelling: value
    for words, value in (("true yes on", True), ("false no off", False))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(?:0x[0-9a-fA-F]+|0o?[0-7]+|0b[01]+|0|[1-9][0-9]*)")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_LONGEST_NUMBER = 100
_NUMBER_STARTS = tuple("+-.0123456789")


def scalar_value(node: yaml.ScalarNode) -> Any:
    if node.tag == PLAIN:
        return _plain(node.value)
    tag = node.tag.removeprefix(TAG)
    if tag in ("!", "str", "timestamp"):
        return node.value
    if tag == "binary":
        return _binary(node.value)
    value = _plain(node.value)
    if tag == "float" and type(value) is int:
        return float(value)
    if {"null": type(None), "bool": bool, "int": int, "float": float}.get(tag) is type(value):
        return value
    raise Invalid(f"cannot read {quoted(node.value)} as {quoted(tag)}", cure="quote the value")


def truth_of(value: object) -> bool | None:
    """A field that is known to be a boolean. There y and n count too, as they do for Juju."""
    if isinstance(value, str):
        return _BOOLEANS.get(value, SHORT_BOOLEANS.get(value))
    return value if isinstance(value, bool) else None


def _plain(text: str) -> Any:
    if text in _NULLS:
        return None
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    if not text.startswith(_NUMBER_STARTS) or len(text) > _LONGEST_NUMBER:
        return text
    digits = text.replace("_", "")
    if _INTEGER.fullmatch(digits):
        return int(digits, 8 if re.match(r"[-+]?0[0-7]", digits) else 0)
    if re.fullmatch(r"[-+]?[0-9]+", digits):
        return text  # like 0189: a leading zero, yet not octal
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return text


def _binary(text: str) -> str:
    try:
        return base64.b64decode("".join(text.split()), validate=True).decode()
    except ValueError:
        raise Invalid("a !!binary value must be UTF-8 text in base64") from None


def needs_quotes(text: str) -> bool:
    """Whether Juju's reader or ours might take it for a boolean or a number, as 1e3 or y.

    PyYAML knows nothing of these, and adds only the quotes that its own reader needs.
    """
    if not text.startswith(_NUMBER_STARTS):
        return text in SHORT_BOOLEANS
    digits = text.replace("_", "").lower()
    return bool(_INTEGER.fullmatch(digits) or _FLOAT.fullmatch(digits))


class QuotingDumper(yaml.SafeDumper):
    """Writes text so that every reader gets text back."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar(TAG + "str", text, "'" if needs_quotes(text) else None)


QuotingDumper.add_representer(str, QuotingDumper.represent_text)
