"""Tags, by which Juju's API names things: unit web/0 is "unit-web-0"."""

from grigri.domain.access import stored_user_name
from grigri.domain.errors import Denied, Invalid, quoted


def tag(kind: str, name: str) -> str:
    return f"{kind}-{name.replace('/', '-')}"


def untag(kind: str, text: str) -> str:
    """The name in a tag that must be of that kind."""
    return parse_tag(text, kind)[1]


def parse_tag(text: str, *kinds: str) -> tuple[str, str]:
    """The kind, which must be one of those given, and the name."""
    kind, _, name = text.partition("-")
    if kind not in kinds or not name:
        raise Invalid(f"{quoted(text)} is not a valid {' or '.join(kinds)} tag")
    match kind:
        case "machine" | "volume" | "filesystem":
            name = name.replace("-", "/")
        case "unit" | "storage":
            name = "/".join(name.rsplit("-", 1))
        case "user":
            name = stored_user_name(name)
    return kind, name


def credential_tag(cloud: str, owner: str, name: str) -> str:
    return "cloudcred-" + "_".join(part.replace("_", "%5f") for part in (cloud, owner, name))


def parse_credential_tag(text: str) -> tuple[str, str, str]:
    """The cloud, the owner and the name."""
    parts = [part.replace("%5f", "_") for part in untag("cloudcred", text).split("_", 2)]
    if len(parts) != 3 or not all(parts):
        raise Invalid(f"{quoted(text)} is not a valid cloudcred tag")
    return parts[0], stored_user_name(parts[1]), parts[2]


def owned_credential(text: str, user: str) -> tuple[str, str]:
    """The cloud and the name in the tag of one of that user's credentials."""
    cloud, owner, name = parse_credential_tag(text)
    if owner != user:
        raise Denied(f"permission denied: {quoted(text)} is not a credential of {user}")
    return cloud, name
