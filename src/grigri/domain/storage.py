"""Storage directives, and which providers can serve them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import field
from typing import Any

from grigri.domain.charm import StorageNeed
from grigri.domain.constraints import parse_size_mib
from grigri.domain.errors import Conflict, Invalid, Unsupported, quoted
from grigri.domain.frozen import frozen

DEFAULT_SIZE_MIB = 1024
MAX_COUNT = 256  # of one name on one unit

# An agent makes these on its machine, and their content ends with it.
MACHINE_PROVIDERS = ("loop", "rootfs", "tmpfs")
FSTAB_MARK = "x-grigri"  # the option by which a manual host's cleaner knows storage
BOOT_SERVICE = "grigri-storage.service"

_POOL = r"[a-zA-Z][a-zA-Z0-9_-]{0,62}"
_DIRECTIVE_CURE = "write a pool, a count and a size, or some of them, like rootfs,2,10G"


@frozen
class StorageProvider:
    """What makes storage. It is also a pool of its own name, with no attributes."""

    name: str
    makes_devices: bool = True  # False: only filesystems
    pools: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # built in: attributes
    check_pool: Callable[[Mapping[str, str]], object] | None = None  # raises `Invalid`
    is_default: bool = True  # for a directive that names no pool
    released_to: str = ""  # the folder to which a volume moves when it is released, if it moves


@frozen
class Directive:
    """What it leaves out is None."""

    pool: str | None = None
    count: int | None = None
    size_mib: int | None = None

    def over(self, defaults: "Directive") -> "Directive":
        count = defaults.count if self.count is None else self.count
        return Directive(self.pool or defaults.pool, count, self.size_mib or defaults.size_mib)

    def __str__(self) -> str:
        parts = self.pool, self.count, self.size_mib and f"{self.size_mib}M"
        return ",".join(str(part) for part in parts if part is not None)


def parse_directive(text: str) -> Directive:
    """Its parts come in any order. A bare number is a count."""
    pools, counts, sizes = [], [], []
    for part in filter(None, map(str.strip, text.split(","))):
        if re.fullmatch(_POOL, part):
            pools.append(part)
        elif re.fullmatch(r"[0-9]{1,9}", part):
            counts.append(int(part))
        elif re.fullmatch(r"[0-9.]+[a-zA-Z]+", part):
            sizes.append(parse_size_mib(part))
        else:
            raise Invalid(f"{quoted(part)} is not a pool, a count or a size", cure=_DIRECTIVE_CURE)
    if max(len(pools), len(counts), len(sizes)) != 1:
        raise Invalid(f"invalid storage directive {quoted(text)}", cure=_DIRECTIVE_CURE)
    if sizes and not sizes[0]:
        raise Invalid(f"the size in {quoted(text)} must be from 1M to 1024P")
    return Directive(next(iter(pools), None), next(iter(counts), None), next(iter(sizes), None))


def check_pool_name(name: str) -> str:
    if not re.fullmatch(_POOL, name):
        raise Invalid(
            f"invalid pool name {quoted(name)}",
            cure="begin with a letter, and use at most 63 letters, digits, - and _",
        )
    return name


def check_count(name: str, need: StorageNeed, count: int) -> None:
    most = min(need.count_max or MAX_COUNT, MAX_COUNT)
    if not need.count_min <= count <= most:
        allowed = str(most) if most == need.count_min else f"from {need.count_min} to {most}"
        raise Conflict(f'a unit takes {allowed} of the storage "{name}", and would have {count}')


def check_fit(name: str, need: StorageNeed, provider: StorageProvider, size_mib: int) -> None:
    if need.shared:
        raise Unsupported(f'the storage "{name}" is shared, and no provider can share storage')
    if need.type == "block" and not provider.makes_devices:
        raise Unsupported(
            f'the storage "{name}" is a block device, and {provider.name} makes only filesystems',
            cure="choose another pool",
        )
    if size_mib < need.minimum_size_mib:
        raise Invalid(
            f'the storage "{name}" needs at least {need.minimum_size_mib}M, not {size_mib}M'
        )


def mount_point(storage: str, need: StorageNeed) -> str:
    """Where a filesystem appears. A location for several is their parent folder."""
    parts = [part for part in (need.location or "").split("/") if part not in ("", ".")]
    if need.location and (not parts or ".." in parts):
        raise Invalid(f"storage cannot be mounted at {quoted(need.location)}")
    if not parts:
        return f"/var/lib/juju/storage/{storage}"
    return "/".join(["", *parts, *([] if need.count_max == 1 else [storage])])


def staging_point(storage: str) -> str:
    """Where a provider puts a filesystem. The agent binds it from there to its mount point."""
    return f"/var/lib/juju/filesystems/{storage.replace('/', '-')}"


def content_path(storage: str, provider: str) -> str:
    """Where a machine has the content of storage that its agent made, mounted or not."""
    return staging_point(storage) + (".img" if provider == "loop" else "")


def default_pool(
    kind: str, config: Mapping[str, Any], cloud: StorageProvider | None, *, asked: bool
) -> str:
    """`cloud` is its provider of volumes, which serves only storage that has a directive."""
    block, filesystem = (config[f"storage-default-{k}-source"] for k in ("block", "filesystem"))
    volumes, makes_devices = "", True
    if asked and cloud and cloud.is_default:
        volumes, makes_devices = cloud.name, cloud.makes_devices
    if kind == "block":
        return str(block or (makes_devices and volumes) or "loop")
    return str(filesystem or (asked and makes_devices and block) or volumes or "rootfs")


def storage_name(storage: str) -> str:
    return storage.partition("/")[0]
