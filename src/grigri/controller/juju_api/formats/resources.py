"""A resource as Juju's API describes it, in a store or in an application."""

from base64 import b64encode

from grigri.domain.documents import Json
from grigri.domain.times import rfc3339
from grigri.wire.resources import ResourceInfo


def charm_resource(resource: ResourceInfo) -> Json:
    return {
        "name": resource.name,
        "type": resource.need.type,
        "path": resource.need.filename,
        "description": resource.need.description,
        "size": resource.size,
        "origin": resource.origin,
        "fingerprint": b64encode(bytes.fromhex(resource.fingerprint)).decode(),
        "revision": resource.revision or 0,
    }


def application_resource(application: str, resource: ResourceInfo) -> Json:
    described = charm_resource(resource)
    return described | {
        "CharmResource": described,  # python-libjuju reads both forms.
        "id": f"{application}/{resource.name}",
        "application": application,
        "username": resource.uploader,
        "timestamp": None if resource.since is None else rfc3339(resource.since),
    }
