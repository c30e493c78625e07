"""Which provider serves which type of cloud. Each is imported only when it is used."""

from importlib import import_module

from grigri.clouds.protocol import Cloud, CloudContext
from grigri.domain.cloud import CloudSpec
from grigri.domain.errors import Unsupported, quoted

_PROVIDERS = {
    "cloudsigma": "grigri.clouds.cloudsigma:CloudSigmaCloud",
    "ec2": "grigri.clouds.ec2:Ec2Cloud",
    "gce": "grigri.clouds.gce:GceCloud",
    "local": "grigri.clouds.local:LocalCloud",
    "lxd": "grigri.clouds.lxd:LxdCloud",
    "maas": "grigri.clouds.maas:MaasCloud",
    "manual": "grigri.clouds.manual:ManualCloud",
}


def make_cloud(spec: CloudSpec, context: CloudContext) -> Cloud:
    if spec.type not in _PROVIDERS:
        raise Unsupported(
            f"grigri has no provider for clouds of type {quoted(spec.type)}",
            cure=f"use one of type {', '.join(sorted(_PROVIDERS))}",
        )
    module, _, name = _PROVIDERS[spec.type].partition(":")
    cloud: Cloud = getattr(import_module(module), name)(spec, context)
    return cloud
