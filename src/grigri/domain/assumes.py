"""A charm's `assumes` block, checked against the one feature of a machine model: `juju`."""

import re

from grigri.domain.errors import Invalid, Unsupported, quoted

_VERSION = r"[0-9]{1,9}(?:\.[0-9]{1,9}){0,3}"
_FEATURE = rf"([a-z][a-z0-9-]*)\s*(?:(>=|<)\s*({_VERSION})(?:-?[a-z][a-z0-9.]*)?)?"
_KUBERNETES = "k8s-api"


def check_assumes(expressions: object, juju_version: str) -> None:
    """Refuse a malformed block, or one that a machine model at this version does not meet."""
    unmet = _unmet({"all-of": expressions}, _numbers(juju_version))
    if unmet is None:
        return
    if _KUBERNETES in unmet:
        raise kubernetes_refusal(f"it assumes {unmet}")
    raise Unsupported(
        f"the charm assumes {unmet}, but grigri provides only juju {juju_version}",
        cure="use a revision of the charm that supports this version",
    )


def kubernetes_refusal(evidence: str) -> Unsupported:
    return Unsupported(
        f"Kubernetes charms are not supported ({evidence})", cure="use a machine charm"
    )


def _unmet(expression: object, version: tuple[int, ...]) -> str | None:
    """The part of the expression that does not hold, in words."""
    if isinstance(expression, str):
        return None if _holds(expression, version) else quoted(expression)
    if not isinstance(expression, dict) or set(expression) not in ({"any-of"}, {"all-of"}):
        raise Invalid("assumes: each entry must be a feature, an any-of or an all-of")
    [(kind, members)] = expression.items()
    if not isinstance(members, list):
        raise Invalid("assumes: expected a list of features")
    failures = [failure for member in members if (failure := _unmet(member, version))]
    if not failures or (kind == "any-of" and len(failures) < len(members)):
        return None
    if kind == "all-of" or len(failures) == 1:
        return " and ".join(failures)
    return "(" + " or ".join(failures) + ")"


def _holds(feature: str, version: tuple[int, ...]) -> bool:
    match = re.fullmatch(_FEATURE, feature.strip())
    if not match:
        raise Invalid(f"assumes: cannot read {quoted(feature)}", cure="write it like juju >= 3.1")
    name, comparison, wanted = match.groups()
    if name != "juju":
        return False
    if comparison is None:
        return True
    return version >= _numbers(wanted) if comparison == ">=" else version < _numbers(wanted)


def _numbers(version: str) -> tuple[int, ...]:
    return (*map(int, version.split(".")), 0, 0, 0)[:4]
