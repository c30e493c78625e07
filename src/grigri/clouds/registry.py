"""Which provider serves which type of cloud. Each is imported only when it is used.

A type that is not built in may come from another package, by the entry point `grigri.clouds`.
"""

from importlib import import_module

from grigri.clouds.protocol import Cloud, CloudContext
from grigri.domain.cloud import CloudRules, CloudSpec
from grigri.domain.cloud_types import EXTRAS, find_plug_in, package_of
from grigri.domain.errors import GrigriError, Unsupported, quoted

_PROVIDERS = {
    "cloudsigma": "grigri.clouds.cloudsigma:CloudSigmaCloud",
    "ec2": "grigri.clouds.ec2:Ec2Cloud",
    "gce": "grigri.clouds.gce:GceCloud",
    "local": "grigri.clouds.local:LocalCloud",
    "lxd": "grigri.clouds.lxd:LxdCloud",
    "maas": "grigri.clouds.maas:MaasCloud",
    "manual": "grigri.clouds.manual:ManualCloud",
}
_MEMBERS = [name for name in (*vars(CloudRules), *vars(Cloud)) if not name.startswith("_")]


def make_cloud(spec: CloudSpec, context: CloudContext) -> Cloud:
    return (_built_in if spec.type in _PROVIDERS else _plugged_in)(spec, context)


def _built_in(spec: CloudSpec, context: CloudContext) -> Cloud:
    module, _, name = _PROVIDERS[spec.type].partition(":")
    try:
        cloud: Cloud = getattr(import_module(module), name)(spec, context)
    except ModuleNotFoundError as error:
        missing = (error.name or "").partition(".")[0]
        if spec.type not in EXTRAS or missing == "grigri":
            raise
        raise Unsupported(
            f"clouds of type {quoted(spec.type)} need the module {missing}, which is not installed",
            cure=f"install 'grigri[{EXTRAS[spec.type]}]' where the controller runs",
        ) from None
    return cloud


def _plugged_in(spec: CloudSpec, context: CloudContext) -> Cloud:
    plug_in = find_plug_in(spec.type)
    try:
        cloud: Cloud = plug_in.load()(spec, context)
    except GrigriError:
        raise
    except (Exception, SystemExit) as error:  # Another package's code may fail in any way.
        fault = f"{type(error).__name__}: {quoted(error, 300)}"
    else:
        known = dir(cloud)
        if not (lacking := [name for name in _MEMBERS if name not in known]):
            return cloud
        fault = f"{plug_in.value} lacks {', '.join(lacking)}"
    raise Unsupported(
        f"the plug-in for clouds of type {quoted(spec.type)} is broken: {fault}",
        cure=f"repair or upgrade the package {package_of(plug_in)}",
    )
