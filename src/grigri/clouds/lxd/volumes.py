"""LXD's custom volumes. A volume is looked for in every pool, so only its name need be known."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from grigri.clouds.lxd.api import Api, Missing
from grigri.clouds.lxd.documents import Profile, root_disk
from grigri.clouds.protocol import PermanentFailure, VolumeSpec
from grigri.domain.errors import quoted

_CONTROLLER = "user.grigri-controller"


class _Volume(Struct):
    name: str
    type: str
    location: str = ""
    config: dict[str, str] | None = None


class _Resources(Struct):
    space: dict[str, int]


class LxdVolumes:
    def __init__(
        self,
        api: Api,
        controller: str,
        changing: Callable[[str], contextlib.AbstractContextManager[None]],
    ) -> None:
        """`changing` keeps other changes away from an instance."""
        self._api = api
        self._controller = controller
        self._changing = changing

    def attach(self, spec: VolumeSpec, instance_id: str) -> str:
        with self._changing(instance_id):
            guest = self._guest(instance_id)
            pool = next((pool for pool, _ in self._own(spec.name)), None)
            pool = pool or self._create(spec, guest["location"])
            disk = {"type": "disk", "pool": pool, "source": spec.name, "path": spec.path}
            if guest["devices"].get(_device(spec.name)) != disk:
                devices = {"devices": {_device(spec.name): disk}}
                self._api.send("PATCH", f"/instances/{instance_id}", devices)
        return ""

    def names(self) -> list[str]:
        return [volume.name for _, volume in self._own(None)]

    def detach(self, name: str, instance_id: str) -> None:
        with self._changing(instance_id), contextlib.suppress(Missing):
            guest = self._guest(instance_id)
            if guest["devices"].pop(_device(name), None):
                self._api.change("PUT", f"/instances/{instance_id}", guest)

    def destroy(self, name: str | None = None) -> None:
        """With no name, all of this controller's."""
        for pool, volume in self._own(name):
            with contextlib.suppress(Missing):
                self._api.send("DELETE", _path(pool, volume), **_target(volume.location))

    def disown(self, name: str) -> None:
        for pool, volume in self._own(name):
            config = {k: v for k, v in (volume.config or {}).items() if k != _CONTROLLER}
            where = _target(volume.location)
            self._api.send("PUT", _path(pool, volume), {"config": config}, **where)

    def _guest(self, name: str) -> dict[str, Any]:
        guest = self._api.get(f"/instances/{name}", dict[str, Any])
        return guest | {"devices": guest.get("devices") or {}}

    def _pools(self) -> list[str]:
        pools = self._api.get("/storage-pools", list[dict[str, Any]], recursion=1)
        return [pool["name"] for pool in pools]

    def _own(self, name: str | None) -> Iterator[tuple[str, _Volume]]:
        for pool in self._pools():
            listed = self._api.get(_volumes(pool), list[_Volume], recursion=1)
            for volume in listed:
                owner = (volume.config or {}).get(_CONTROLLER)
                # A snapshot is listed too, as volume/snapshot, and goes with its volume.
                whole = volume.type == "custom" and "/" not in volume.name
                if whole and owner == self._controller and name in (None, volume.name):
                    yield pool, volume

    def _create(self, spec: VolumeSpec, member: str) -> str:
        pool = self._ready_pool(dict(spec.attributes))
        self._check_room(pool, spec.size_mib, member)
        config = {"size": f"{spec.size_mib}MiB", _CONTROLLER: self._controller}
        body = {"name": spec.name, "type": "custom", "config": config}
        self._api.send("POST", _volumes(pool), body, **_target(member))
        return pool

    def _check_room(self, pool: str, size_mib: int, member: str) -> None:
        """LXD takes any size, as a quota or thinly."""
        path, total_mib = f"/storage-pools/{quote(pool, safe='')}/resources", 0
        with contextlib.suppress(PermanentFailure):  # A restricted client may not ask.
            total_mib = self._api.get(path, _Resources, **_target(member)).space["total"] >> 20
        if 0 < total_mib < size_mib:
            raise PermanentFailure(
                f"LXD's pool {quoted(pool)} holds {total_mib}M, and {size_mib}M was asked for"
            )

    def _ready_pool(self, attributes: dict[str, str]) -> str:
        pool, driver = attributes.pop("lxd-pool", ""), attributes.pop("driver", "")
        if not pool:
            return root_disk(self._api.get("/profiles/default", Profile).devices)[1]["pool"]
        if pool not in self._pools():
            if not driver:
                raise PermanentFailure(
                    f"LXD has no storage pool {quoted(pool)}",
                    cure="make it with 'lxc storage create'",
                )
            body = {"name": pool, "driver": driver, "config": attributes}
            self._api.send("POST", "/storage-pools", body)
        return pool


def _device(volume: str) -> str:
    return f"storage-{volume.rpartition('-')[2]}"


def _volumes(pool: str) -> str:
    return f"/storage-pools/{quote(pool, safe='')}/volumes"


def _path(pool: str, volume: _Volume) -> str:
    return f"{_volumes(pool)}/custom/{volume.name}"


def _target(member: str) -> dict[str, str]:
    return {} if member in ("", "none") else {"target": member}
