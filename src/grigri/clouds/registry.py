"""The types of cloud, and the descriptor of each: built in, or from another package's plug-in."""

import contextlib
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from grigri.clouds.descriptor import Descriptor
from grigri.domain.errors import Conflict, GrigriError, Unsupported, quoted

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint, EntryPoints

# Each is a package here, whose module `descriptor` holds a `DESCRIPTOR`.
BUILT_IN_TYPES = ("cloudsigma", "ec2", "gce", "local", "lxd", "maas", "manual")

# The groups of entry points. One in the first names a `Descriptor`, one in the second a `Cloud`.
_DESCRIPTOR_GROUP, _CLOUD_GROUP = "grigri.providers", "grigri.clouds"
_UNDESCRIBED = Descriptor("")
_JUJU_ONLY = ("azure", "equinix", "kubernetes", "oci", "openstack", "rackspace", "vsphere")
# The types of the public clouds that Juju knows or knew by name, and that grigri does not.
JUJU_CLOUD_TYPES = {
    "azure": "azure",
    "azure-china": "azure",
    "equinix": "equinix",
    "joyent": "joyent",
    "microk8s": "kubernetes",
    "oracle": "oci",
    "rackspace": "rackspace",
}


def load_descriptor(cloud_type: str) -> Descriptor:
    """Refuses a type that has no provider here, or a broken one."""
    if cloud_type in BUILT_IN_TYPES:
        built_in: Descriptor = import_module(f"grigri.clouds.{cloud_type}.descriptor").DESCRIPTOR
        return built_in
    plug_in = find_plug_in(cloud_type)
    if plug_in.group == _CLOUD_GROUP:
        return Descriptor(f"{plug_in.module}:{plug_in.attr}")
    with blaming(plug_in):
        if not isinstance(loaded := plug_in.load(), Descriptor):
            raise TypeError(f"{plug_in.value} is not a Descriptor")
    return loaded


def descriptor_of(cloud_type: str) -> Descriptor:
    """An empty one if the type has none here: a client may lack its controller's plug-ins."""
    if cloud_type in BUILT_IN_TYPES:
        return load_descriptor(cloud_type)
    return descriptors().get(cloud_type, _UNDESCRIBED)


@cache
def descriptors() -> dict[str, Descriptor]:
    """By type. A broken plug-in is left out, so that it fails only what uses its type."""
    found = {}
    for name in (*BUILT_IN_TYPES, *sorted(_entry_points(_DESCRIPTOR_GROUP).names)):
        with contextlib.suppress(GrigriError):
            found[name] = load_descriptor(name)
    return found


def find_plug_in(cloud_type: str) -> "EntryPoint":
    """The entry point of the one installed package that provides the type. It is not loaded."""
    installed: list[EntryPoint] = [*_entry_points(_CLOUD_GROUP), *_entry_points(_DESCRIPTOR_GROUP)]
    # Of a package that has both kinds, the descriptor counts.
    found = {_package_of(each): each for each in installed if each.name == cloud_type}
    if len(found) > 1:
        raise Conflict(
            f"the packages {' and '.join(sorted(found))} "
            f"each provide clouds of type {quoted(cloud_type)}",
            cure="uninstall all but one",
        )
    for plug_in in found.values():
        return plug_in
    types = {*BUILT_IN_TYPES, *(each.name for each in installed)}
    choice = f"use one of type {', '.join(sorted(types))}"
    if cloud_type == "joyent":
        cause = 'clouds of type "joyent" are not supported, as Joyent\'s public cloud has closed'
        raise Unsupported(cause, cure=choice)
    if cloud_type in _JUJU_ONLY:
        cause = f"unlike Juju, grigri has no provider for clouds of type {quoted(cloud_type)}"
        raise Unsupported(cause, cure=f"install a plug-in that has, or {choice}")
    raise Unsupported(f"there is no provider for clouds of type {quoted(cloud_type)}", cure=choice)


@contextlib.contextmanager
def blaming(plug_in: "EntryPoint") -> Iterator[None]:
    """Another package's code may fail in any way. Make that a refusal that names the package."""
    try:
        yield
    except GrigriError:
        raise
    except (Exception, SystemExit) as error:
        raise Unsupported(
            f"the plug-in for clouds of type {quoted(plug_in.name)} is broken: "
            f"{type(error).__name__}: {quoted(error, 300)}",
            cure=f"repair or upgrade the package {_package_of(plug_in)}",
        ) from None


def _entry_points(group: str) -> "EntryPoints":
    from importlib.metadata import entry_points  # slow to import

    return entry_points(group=group)


def _package_of(plug_in: "EntryPoint") -> str:
    return plug_in.dist.name if plug_in.dist else plug_in.module
