"""The grammar of the names of models, applications, units and machines."""

import re

from grigri.domain.errors import Invalid, quoted

MAX_NAME_LENGTH = 128

_NUMBER = r"(?:0|[1-9][0-9]{0,8})"
_APPLICATION = r"[a-z][a-z0-9]*(?:-[0-9]*[a-z][a-z0-9]*)*"
_MACHINE = rf"{_NUMBER}(?:/(?:lxd|kvm)/{_NUMBER})?"
_MODEL = r"[a-z0-9][a-z0-9-]*"


def _matches(pattern: str, text: str) -> bool:
    return len(text) <= MAX_NAME_LENGTH and re.fullmatch(pattern, text) is not None


def is_application(text: str) -> bool:
    return _matches(_APPLICATION, text)


def is_unit(text: str) -> bool:
    application, _, number = text.partition("/")
    return is_application(application) and _matches(_NUMBER, number)


def is_machine(text: str) -> bool:
    return _matches(_MACHINE, text)


def check_application(text: str) -> str:
    if not is_application(text):
        raise Invalid(
            f"invalid application name {quoted(text)}",
            cure="use lowercase letters, digits and hyphens, start with a letter, "
            "and put a letter in each part between hyphens",
        )
    return text


def check_unit(text: str) -> str:
    if not is_unit(text):
        raise Invalid(f"invalid unit name {quoted(text)}", cure="write it like mysql/0")
    return text


def check_machine(text: str) -> str:
    if not is_machine(text):
        raise Invalid(f"invalid machine id {quoted(text)}", cure="write it like 3 or 0/lxd/1")
    return text


def check_model(text: str) -> str:
    if not _matches(_MODEL, text):
        raise Invalid(
            f"{quoted(text)} is not a valid name",
            cure="model names may only contain lowercase letters, digits and hyphens",
        )
    return text


def application_of(name: str) -> str:
    """The application of a unit's name. An application's name gives itself."""
    return name.partition("/")[0]


def unit_tag(unit: str) -> str:
    return "unit-" + unit.replace("/", "-")


def machine_tag(machine: str) -> str:
    return "machine-" + machine.replace("/", "-")


def machine_hostname(model_uuid: str, machine: str) -> str:
    return f"juju-{model_uuid[-6:]}-{machine.replace('/', '-')}"


def natural_order(name: str) -> list[str | int]:
    """A sort key under which db/9 comes before db/10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]
