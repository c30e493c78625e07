"""Constraints: the least that a machine must offer, in Juju's `key=value` syntax."""

import math
import re
from collections.abc import Callable
from dataclasses import field

from grigri.domain.errors import Invalid, quoted
from grigri.domain.flags import boolean
from grigri.domain.frozen import frozen

ARCHITECTURES = ("amd64", "arm64", "ppc64el", "s390x", "riscv64")
MAX_SIZE_MIB = 1 << 40


def parse_size_mib(text: str) -> int:
    """Read a size such as 512M, 1.5G or 2TiB. A bare number is in mebibytes."""
    match = re.fullmatch(
        r"([0-9]{1,13}\.?|[0-9]{0,13}\.[0-9]{1,20})(?:([MGTP])(?:I?B)?)?", text.upper()
    )
    if not match:
        raise Invalid(f"{quoted(text)} is not a size", cure="write it like 512M, 4G or 1T")
    size = math.ceil(float(match[1]) * (1 << 10 * "MGTP".index(match[2] or "M")))
    if size > MAX_SIZE_MIB:
        raise Invalid(f"the size {quoted(text)} is past the limit of 1024P")
    return size


def _size(text: str) -> str:
    return f"{parse_size_mib(text)}M"


def _count(text: str) -> str:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise Invalid(f"{quoted(text)} is not a whole number")
    return str(int(text))


def _words(text: str) -> str:
    if not re.fullmatch(r"[\w^.,:/@+=-]{1,1024}", text, re.ASCII):
        raise Invalid(f"{quoted(text)} is not a name or a list of names with commas")
    return text


def _cloud_names(text: str) -> str:
    """A cloud's own names may hold spaces."""
    _words(text.replace(" ", "-"))
    return text


def _one_of(*choices: str) -> Callable[[str], str]:
    def check(text: str) -> str:
        if text.lower() not in choices:
            raise Invalid(f"{quoted(text)} is not one of {', '.join(choices)}")
        return text.lower()

    return check


def _switch(text: str) -> str:
    return str(boolean(text)).lower()


# In the order in which Juju prints them.
_KEYS: dict[str, Callable[[str], str]] = {
    "arch": _one_of(*ARCHITECTURES),
    "container": _one_of("lxd", "kvm", "none"),
    "cores": _count,
    "cpu-power": _count,
    "instance-role": _words,
    "instance-type": _cloud_names,
    "mem": _size,
    "root-disk": _size,
    "root-disk-source": _cloud_names,
    "tags": _words,
    "spaces": _words,
    "virt-type": _words,
    "zones": _cloud_names,
    "allocate-public-ip": _switch,
    "image-id": _words,
}
_SIZED_BY_INSTANCE_TYPE = {"cores", "cpu-power", "mem"}


@frozen
class Constraints:
    """Checked values in canonical form. An empty value lifts the level above's constraint."""

    values: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        words = (f"{key}={self.values[key]}" for key in _KEYS if key in self.values)
        return " ".join(word.replace(" ", "\\ ") for word in words)

    def text(self, key: str) -> str | None:
        return self.values.get(key) or None

    def number(self, key: str) -> int | None:
        """A count, or a size in mebibytes."""
        value = self.text(key)
        return int(value.removesuffix("M")) if value else None

    def names(self, key: str) -> list[str]:
        return [name for name in self.values.get(key, "").split(",") if name]

    def as_document(self) -> dict[str, object]:
        """Typed, as Juju's YAML and JSON give them."""
        typed: dict[str, object] = {}
        for key, value in self.values.items():
            if _KEYS[key] in (_size, _count):
                typed[key] = self.number(key) or 0
            elif key in ("tags", "spaces", "zones"):
                typed[key] = self.names(key)
            else:
                typed[key] = value == "true" if key == "allocate-public-ip" else value
        return typed

    def over(self, fallback: "Constraints") -> "Constraints":
        """These constraints, with `fallback` filling in what they leave open."""
        shadowed: set[str] = set()
        if self.text("instance-type"):
            shadowed = _SIZED_BY_INSTANCE_TYPE
        elif any(self.text(key) for key in _SIZED_BY_INSTANCE_TYPE):
            shadowed = {"instance-type"}
        kept = {key: value for key, value in fallback.values.items() if key not in shadowed}
        return Constraints(kept | self.values)


def parse_constraints(text: str) -> Constraints:
    values: dict[str, str] = {}
    for word in re.findall(r"(?:\\ |\S)+", text):
        key, equals, value = word.replace("\\ ", " ").partition("=")
        key = "cores" if key == "cpu-cores" else key
        if not equals or not key:
            raise Invalid(f"malformed constraint {quoted(word)}", cure="write it like mem=4G")
        if key not in _KEYS:
            raise Invalid(f"unknown constraint {quoted(key)}", cure=f"use {', '.join(_KEYS)}")
        if key in values:
            raise Invalid(f"bad {quoted(key)} constraint: already set")
        try:
            values[key] = _KEYS[key](value) if value else ""
        except Invalid as error:
            raise Invalid(f"bad {quoted(key)} constraint: {error.cause}", cure=error.cure) from None
    return Constraints(values)
