"""The values that hook tools print in a way of their own, and the files of settings they read."""

import json
import re

from grigri.agent.tools.flat_yaml import read_flat_mapping
from grigri.domain.errors import Invalid


class Verbatim(str):
    """Text that gets no newline in the smart format."""


class Timestamp(str):
    """A time, which YAML gives without quotes."""


class Fields(dict[str, object]):
    """A mapping that is printed in its own order. Any other is sorted."""


def valid_text(text: str) -> str:
    """Bytes that are not UTF-8 become U+FFFD, as in Juju."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def parse_settings(content: bytes) -> dict[str, str]:
    """A JSON or YAML mapping. A scalar keeps its spelling, and null is empty."""
    text = content.decode("utf-8-sig", errors="replace")
    try:
        settings = json.loads(text)
    except (ValueError, RecursionError):
        settings = None
    texts = isinstance(settings, dict) and all(isinstance(v, str | None) for v in settings.values())
    if not texts:
        settings = read_flat_mapping(text) or _parse_yaml(text)
    return {valid_text(key): valid_text(value or "") for key, value in settings.items()}


def _parse_yaml(text: str) -> dict[str, str]:
    import yaml

    try:
        document = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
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
