"""What Juju's documents have in common. An edge renders one last, and nothing reads it back."""

from typing import Any

# An object as it is printed or sent in JSON or YAML.
Json = dict[str, Any]


def without_blanks(document: Json) -> Json:
    """Juju leaves out what is empty, zero or false."""
    return {key: value for key, value in document.items() if value}


def hyphenated(record: object, **replaced: object) -> Json:
    """A dataclass's fields in their order, with hyphens in their names and some values replaced."""
    return {name.replace("_", "-"): value for name, value in (vars(record) | replaced).items()}
