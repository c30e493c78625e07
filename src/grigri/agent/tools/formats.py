"""What hook tools print, and the files of settings that they read. YAML is imported on need."""

import json
import re

from grigri.domain.errors import Invalid

FORMATS = ("smart", "json", "yaml")


class Verbatim(str):
    """Text that gets no newline in the smart format."""


class Timestamp(str):
    """A time, which YAML gives without quotes."""


class Fields(dict[str, object]):
    """A mapping that is printed in its own order. Any other is sorted."""


def valid_text(text: str) -> str:
    """Bytes that are not UTF-8 become U+FFFD, as in Juju."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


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


def parse_settings(content: bytes) -> dict[str, str]:
    """A JSON or YAML mapping. A scalar keeps its spelling, and null is empty."""
    text = content.decode("utf-8-sig", errors="replace")
    try:
        settings = json.loads(text)
    except (ValueError, RecursionError):
        settings = None
    texts = isinstance(settings, dict) and all(isinstance(v, str | None) for v in settings.values())
    if not texts:
        settings = _parse_yaml(text)
    return {valid_text(key): valid_text(value or "") for key, value in settings.items()}


def _parse_yaml(text: str) -> dict[str, str]:
    import yaml

    try:
        document = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        # The error's own text quotes the input, which may be secret.
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise Invalid(f"the settings are not valid YAML{place}") from None
    if document is None or document.tag.endswith(":null"):
        return {}
    if not isinstance(document, yaml.MappingNode) or not all(
        isinstance(node, yaml.ScalarNode) for pair in document.value for node in pair
    ):
        raise Invalid("the settings must be a mapping of keys to text values")
    return {k.value: "" if v.tag.endswith(":null") else v.value for k, v in document.value}
