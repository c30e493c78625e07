"""A hook tool's value as text, in each of Juju's formats. YAML is imported on need."""

import json
import re

from grigri.agent.tools.formats import Fields, Verbatim

FORMATS = ("smart", "json", "yaml")


def render(value: object, form: str) -> str:
    if form == "json":
        text = json.dumps(_as_in_go(value), ensure_ascii=False, separators=(",", ":"))
        return re.sub("[<>&\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"
    if value is None:
        return ""
    if form == "smart" and isinstance(value, Verbatim):
        return value
    if form == "smart" and isinstance(value, str | int | list):
        text = "\n".join(value) if isinstance(value, list) else str(value)
        return f"{text}\n" if text else ""
    from grigri.agent.tools.yaml_output import as_yaml

    return as_yaml(_as_in_go(value))


def _as_in_go(value: object) -> object:
    """With its keys sorted, and with no fraction on a whole number."""
    match value:
        case Fields():
            return Fields({key: _as_in_go(each) for key, each in value.items()})
        case dict():
            return {key: _as_in_go(value[key]) for key in sorted(value)}
        case list() | tuple():
            return [_as_in_go(each) for each in value]
        case float() if value.is_integer() and abs(value) < 2**53:
            return int(value)
    return str(value) if isinstance(value, Verbatim) else value
