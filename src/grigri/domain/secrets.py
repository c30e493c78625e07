"""Secrets' names and content. No refusal here repeats what may be a part of the content."""

import base64
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from grigri.domain.errors import Denied, Invalid, NotFound, quoted
from grigri.domain.names import unit_tag

# Values are in base64, as they need not be text.
Content = dict[str, str]

MODEL_OWNER = "<model>"  # owns the secrets that users add
ID_LENGTH = 20  # A URI ends with the id.
MAX_CONTENT_BYTES = 1024 * 1024
MAX_TEXT_LENGTH = 1024  # of a label, a name or a description

_DAY = 24 * 3600
ROTATION_SECONDS = {
    "hourly": 3600,
    "daily": _DAY,
    "weekly": 7 * _DAY,
    "monthly": 30 * _DAY,
    "quarterly": 91 * _DAY,
    "yearly": 365 * _DAY,
}
NEVER = "never"

_URI = r"(?:secret:(?://([0-9a-f-]{36})/)?)?([0-9a-z]{20})"
_KEY = r"[a-z](?:-?[a-z0-9]){2,}"


def new_secret_id() -> str:
    """Twelve bytes, as Juju's clients check. It starts with a letter, for use as a key in jq."""
    return "d" + base64.b32hexencode(os.urandom(12)).decode()[1:20].lower()


def is_secret_uri(text: str) -> bool:
    return re.fullmatch(_URI, text) is not None


def split_uri(uri: str, model_uuid: str) -> tuple[str, str]:
    """The UUID in a URI, which is empty unless it is another model's, and the secret's id."""
    match = re.fullmatch(_URI, uri)
    if match is None:
        raise Invalid("the secret URI is not valid", cure="write it as secret:<20 characters>")
    return "" if match[1] in (None, model_uuid) else match[1], match[2]


def secret_id(uri: str, model_uuid: str) -> str:
    """The id in a URI of this model, or in a bare id."""
    source, identifier = split_uri(uri, model_uuid)
    if source:
        raise NotFound(f"secret {quoted(uri)} not found in this model")
    return identifier


def secret_uri(identifier: str, model_uuid: str = "") -> str:
    return f"secret://{model_uuid}/{identifier}" if model_uuid else f"secret:{identifier}"


def holder_tag(name: str) -> str:
    return unit_tag(name) if "/" in name else f"application-{name}"


def owner_tag(owner: str, model_uuid: str) -> str:
    return f"model-{model_uuid}" if owner == MODEL_OWNER else holder_tag(owner)


def no_such_secret(reference: str) -> NotFound:
    """ops matches "not found"."""
    return NotFound(f"secret {quoted(reference)} not found")


def not_permitted() -> Denied:
    """For a secret that exists. ops raises another error for it than for one that does not."""
    return Denied("permission denied")


def check_removable(revision: int, latest: int) -> None:
    if revision == latest:
        raise Invalid(
            f"cannot remove revision {revision}: it is the secret's newest",
            cure="give the secret new content first, or remove all of it",
        )


def check_rotation(policy: str) -> str:
    if policy != NEVER and policy not in ROTATION_SECONDS:
        cure = f"use {', '.join(ROTATION_SECONDS)} or {NEVER}"
        raise Invalid(f"rotate policy {quoted(policy)} not valid", cure=cure)
    return policy


def check_texts(*texts: str | None) -> None:
    if any(len(text or "") > MAX_TEXT_LENGTH for text in texts):
        raise Invalid(f"a label, name or description has at most {MAX_TEXT_LENGTH} characters")


def split_pairs(words: list[str]) -> list[tuple[str, str]]:
    if not all("=" in word for word in words):
        raise Invalid("a secret's content must be key=value pairs")
    return [(key, value) for key, _, value in (word.partition("=") for word in words)]


def parse_content(pairs: Iterable[tuple[str, str]], read_file: Callable[[str], bytes]) -> Content:
    """A key may end in #base64, for an encoded value, or in #file, for a path."""
    content = {}
    for spelled, value in pairs:
        if spelled.endswith("#file"):
            key, data = spelled.removesuffix("#file"), read_file(value)
        elif spelled.endswith("#base64"):
            key, data = spelled.removesuffix("#base64"), _decoded("".join(value.split()))
        else:
            key, data = spelled, value.encode(errors="surrogateescape")
        content[key] = base64.b64encode(data).decode()
    return check_content(content) if content else content


def read_value_file(path: Path) -> bytes:
    """Its exact bytes, and no more of them than it takes to pass the limit."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_CONTENT_BYTES + 1)
    except OSError as error:
        raise Invalid(f"cannot read the file of a #file key: {error.strerror}") from None


def check_content(content: Content) -> Content:
    if not content:
        raise Invalid("missing secret value or filename")
    if sum(len(key) + len(_decoded(value)) for key, value in content.items()) > MAX_CONTENT_BYTES:
        raise Invalid(f"the secret is larger than the limit of {MAX_CONTENT_BYTES >> 20} MiB")
    for number, key in enumerate(content, 1):
        if not re.fullmatch(_KEY, key):
            raise Invalid(
                f"key number {number} of the secret is not valid",
                cure="use 3 or more lowercase letters and digits, a letter first, "
                "with single hyphens between them",
            )
    return content


def as_text(content: Content) -> dict[str, str]:
    return {key: _decoded(value).decode(errors="replace") for key, value in content.items()}


def _decoded(value: str) -> bytes:
    try:
        return base64.b64decode(value, validate=True)
    except ValueError:
        raise Invalid("a #base64 value is not valid base64") from None
