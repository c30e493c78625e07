"""The storage and resources that a charm's metadata asks for."""

import math
import re

from grigri.charms.fields import Fields
from grigri.domain.charm import ResourceNeed, StorageNeed
from grigri.domain.errors import quoted

_UNITS = "MGTPE"


def parse_storage(spec: Fields) -> StorageNeed:
    block = spec.choice("type", ("filesystem", "block"), None) == "block"
    if block and spec.text("location"):
        raise spec.invalid("block storage cannot have a location")
    count_min, count_max = _counts(spec.section("multiple"))
    return StorageNeed(
        type="block" if block else "filesystem",
        count_min=count_min,
        count_max=count_max,
        minimum_size_mib=_minimum_size(spec),
        location=spec.text("location") or None,
        read_only=spec.flag("read-only"),
        shared=spec.flag("shared"),
    )


def parse_resource(spec: Fields) -> ResourceNeed:
    description = spec.prose("description")
    if spec.choice("type", ("file", "oci-image"), "file") == "oci-image":
        return ResourceNeed("oci-image", description=description)
    filename = spec.required_text("filename")
    if "/" in filename or filename in (".", ".."):
        raise spec.invalid(f"{quoted(filename)} is a path, not a file's name", "filename")
    return ResourceNeed("file", filename, description)


def _counts(multiple: Fields) -> tuple[int, int | None]:
    text = multiple.prose("range", "1")
    if match := re.fullmatch(r"([0-9]{1,9})(?:([-+])|-([0-9]{1,9}))?", text):
        least = int(match[1])
        most = None if match[2] else int(match[3] or least)
        if most is None or most >= max(least, 1):
            return least, most
    raise multiple.invalid(f"invalid range {quoted(text)}", cure="write it like 2, 0-10 or 1+")


def _minimum_size(spec: Fields) -> int:
    text = spec.prose("minimum-size", "0")
    match = re.fullmatch(rf"([0-9]{{1,12}}(?:\.[0-9]+)?)(?:([{_UNITS}])(?:i?B)?)?", text)
    if not match:
        raise spec.invalid(f"invalid size {quoted(text)}", "minimum-size", cure="write it like 10G")
    return math.ceil(float(match[1]) * (1 << 10 * _UNITS.index(match[2] or "M")))
