"""The attributes of an ebs storage pool, as Juju names them, and what they ask of EBS."""

import math
import re
from collections.abc import Mapping

from grigri.domain.constraints import parse_size_mib
from grigri.domain.errors import Invalid, quoted

_ATTRIBUTES = ("volume-type", "iops", "throughput", "encrypted", "kms-key-id")
_ALIASES = {
    "magnetic": "standard",
    "ssd": "gp2",
    "provisioned-iops": "io1",
    "optimized-hdd": "st1",
    "cold-storage": "sc1",
}
_LEAST_GIB = {"standard": 1, "gp2": 1, "gp3": 1, "io1": 4, "io2": 4, "st1": 125, "sc1": 125}


def volume_parameters(attributes: Mapping[str, str], size_mib: int) -> dict[str, object]:
    """The size is rounded up to the least that the type allows."""
    if unknown := sorted(attributes.keys() - _ATTRIBUTES):
        raise Invalid(
            f"an ebs pool has no attribute {quoted(unknown[0])}",
            cure=f"use {', '.join(_ATTRIBUTES)}",
        )
    kind = _volume_type(attributes.get("volume-type", "gp2"))
    size = max(math.ceil(size_mib / 1024), _LEAST_GIB[kind])
    return {"VolumeType": kind, "Size": size, **_speed(attributes, kind), **_encryption(attributes)}


def _volume_type(name: str) -> str:
    if (kind := _ALIASES.get(name, name)) not in _LEAST_GIB:
        known = ", ".join([*_LEAST_GIB, *_ALIASES])
        raise Invalid(f"EBS has no volume-type {quoted(name)}", cure=f"use {known}")
    return kind


def _speed(attributes: Mapping[str, str], kind: str) -> dict[str, object]:
    speed: dict[str, object] = {}
    if iops := attributes.get("iops"):
        if kind not in ("gp3", "io1", "io2"):
            raise Invalid(f"a {kind} volume takes no iops", cure="use gp3, io1 or io2")
        if not re.fullmatch(r"[1-9][0-9]{0,6}", iops):
            raise Invalid(f"iops must be a whole number, not {quoted(iops)}")
        speed["Iops"] = int(iops)
    elif kind in ("io1", "io2"):
        raise Invalid(f"an {kind} volume needs iops", cure="add it to the pool, like iops=3000")
    if throughput := attributes.get("throughput"):
        if kind != "gp3":
            raise Invalid(f"a {kind} volume takes no throughput", cure="use volume-type=gp3")
        speed["Throughput"] = parse_size_mib(throughput)
    return speed


def _encryption(attributes: Mapping[str, str]) -> dict[str, object]:
    key = attributes.get("kms-key-id")
    encrypted = attributes.get("encrypted", "true" if key else "false").lower()
    if encrypted not in ("true", "false"):
        raise Invalid(f"encrypted must be true or false, not {quoted(attributes['encrypted'])}")
    if encrypted == "true":
        return {"Encrypted": True, "KmsKeyId": key} if key else {"Encrypted": True}
    if key:
        raise Invalid("a kms-key-id needs encrypted=true")
    return {}
