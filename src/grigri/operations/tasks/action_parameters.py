"""An action's parameters, completed with its defaults and checked against its JSON Schema.

No reference is ever fetched, and no refusal repeats a value, which may be secret.
"""

from typing import TYPE_CHECKING, Any

from grigri.domain.config import SHORT_BOOLEANS
from grigri.domain.errors import Invalid, quoted

if TYPE_CHECKING:
    from jsonschema import ValidationError

MAX_PARAMETER_BYTES = 1024 * 1024


def checked_parameters(
    schema: dict[str, Any], given: dict[str, Any], *, cure: str = "see 'grigri show-action'"
) -> dict[str, Any]:
    from jsonschema import Draft4Validator  # slow to import, and few controllers need it at once
    from referencing import Registry

    if _size(given) > MAX_PARAMETER_BYTES:
        raise Invalid("the parameters are larger than 1 MiB", cure="attach the data as a resource")
    parameters = _with_defaults(schema, given)
    try:
        errors = list(Draft4Validator(schema, registry=Registry()).iter_errors(parameters))
    except Exception as error:  # a malformed schema can make the library raise anything
        reason = quoted(str(error).partition("\n")[0])
        raise Invalid(f"its schema is not valid: {reason}", cure="fix actions.yaml") from None
    if errors:
        faults = ", ".join(sorted(map(_fault, errors[:10])))
        raise Invalid(f"validation failed: {faults}", cure=cure)
    return parameters


def _size(value: object) -> int:
    """Of its keys and values, in UTF-8."""
    if isinstance(value, dict | list):
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        return sum(map(_size, parts)) or 1
    return len(str(value).encode(errors="replace")) or 1


def _with_defaults(schema: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    values, properties = dict(given), schema.get("properties")
    for name, inner in properties.items() if isinstance(properties, dict) else ():
        if not isinstance(inner, dict):
            continue
        if name not in values and inner.get("default") is not None:
            values[name] = inner["default"]
        nested = values.get(name, {})
        if inner.get("type") == "boolean" and isinstance(nested, str):
            values[name] = SHORT_BOOLEANS.get(nested, nested)
        if inner.get("type") == "integer" and isinstance(nested, float) and nested.is_integer():
            values[name] = int(nested)  # Some programs write every number with a point.
        if isinstance(nested, dict) and (completed := _with_defaults(inner, nested)):
            values[name] = completed
    return values


def _fault(error: "ValidationError") -> str:
    place = ".".join(map(str, error.absolute_path))
    if error.validator in ("required", "additionalProperties"):  # these name only keys
        return f"{error.message} in {quoted(place)}" if place else error.message
    return f"{quoted(place or '(root)')} must have {error.validator} {error.validator_value}"
