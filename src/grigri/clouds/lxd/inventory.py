"""What an LXD server has to offer. One that cannot run machines is refused, with the cure."""

import contextlib
from urllib.parse import quote

from grigri.clouds.lxd.api import Api, Missing
from grigri.clouds.lxd.documents import Alias, Interface, Member, Profile, Server, root_disk
from grigri.clouds.protocol import PermanentFailure


def trusting_server(api: Api) -> Server:
    server = api.get("", Server)
    if server.auth != "trusted":
        raise PermanentFailure(
            "LXD does not trust the credential's client-cert",
            cure="run 'lxc config trust add' with it on the server",
        )
    if "cloud_init" not in server.api_extensions:
        version = server.environment.server_version
        raise PermanentFailure(f"LXD {version} is too old", cure="upgrade it to 5.0 or later")
    return server


def default_profile(api: Api) -> Profile:
    profile = api.get("/profiles/default", Profile)
    has_disk = root_disk(profile.devices)[1]
    has_nic = any(each.get("type") == "nic" for each in (profile.devices or {}).values())
    if not (has_disk and has_nic):
        raise PermanentFailure(
            f"LXD's default profile has no {'network' if has_disk else 'root disk'}",
            cure="run 'lxd init --auto', or add one with 'lxc profile edit default'",
        )
    return profile


def members(api: Api, server: Server) -> list[Member]:
    if server.environment.server_clustered:
        return api.get("/cluster/members", list[Member], recursion=1)
    return [Member(server.environment.server_name, "Online")]


def aliases(api: Api) -> set[str]:
    return {alias.name for alias in api.get("/images/aliases", list[Alias], recursion=1)}


def bridge_addresses(api: Api) -> list[str]:
    """The server's own addresses on the networks that its instances join."""
    bridges = []
    for device in (default_profile(api).devices or {}).values():
        if device.get("type") == "nic" and (name := device.get("network", device.get("parent"))):
            with contextlib.suppress(Missing):
                state = api.get(f"/networks/{quote(name, safe='')}/state", Interface)
                bridges += state.global_addresses
    return bridges
