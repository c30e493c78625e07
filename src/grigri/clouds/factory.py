"""Making a provider's `Cloud`. Its module, and so its SDK, is imported only here."""

from pkgutil import resolve_name

from grigri.clouds.protocol import Cloud, CloudContext
from grigri.clouds.registry import BUILT_IN_TYPES, blaming, find_plug_in, load_descriptor
from grigri.domain.cloud import CloudRules, CloudSpec
from grigri.domain.errors import Unsupported, quoted

_MEMBERS = [name for name in (*vars(CloudRules), *vars(Cloud)) if not name.startswith("_")]


def make_cloud(spec: CloudSpec, context: CloudContext) -> Cloud:
    return (_built_in if spec.type in BUILT_IN_TYPES else _plugged_in)(spec, context)


def _built_in(spec: CloudSpec, context: CloudContext) -> Cloud:
    descriptor = load_descriptor(spec.type)
    try:
        cloud: Cloud = resolve_name(descriptor.cloud)(spec, context)
    except ModuleNotFoundError as error:
        missing = (error.name or "").partition(".")[0]
        if not descriptor.extra or missing == "grigri":
            raise
        raise Unsupported(
            f"clouds of type {quoted(spec.type)} need the module {missing}, which is not installed",
            cure=f"install 'grigri[{descriptor.extra}]' where the controller runs",
        ) from None
    return cloud


def _plugged_in(spec: CloudSpec, context: CloudContext) -> Cloud:
    with blaming(find_plug_in(spec.type)):
        name = load_descriptor(spec.type).cloud
        cloud: Cloud = resolve_name(name)(spec, context)
        if lacking := [member for member in _MEMBERS if member not in dir(cloud)]:
            raise TypeError(f"{name} lacks {', '.join(lacking)}")
    return cloud
