"""The boot script and a model's cloudinit-userdata, merged as cloud-init user data."""

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from grigri.clouds.boot.proxies import before_agent, setting_apt, setting_mirror, setting_snapd
from grigri.clouds.boot.script import Boot, bootcmd_shell, runcmd_script
from grigri.clouds.boot.user_commands import FUNCTIONS, WORK
from grigri.domain.userdata import LOGIN_GROUPS, Package, UserData, single_quoted

_LOGIN = "ubuntu"
_CHOOSING_SOURCES = {"primary", "security", "sources_list", "disable_suites"}  # keys under `apt`
_SET_UP_SNAPD = f"snap wait system seed.loaded && sh {WORK}/snapd"
_UNFOLDED = 2**31 - 1  # the widest line that libyaml takes
_Emitter: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


class _Dumper(_Emitter):  # type: ignore[misc]
    """Writes scripts as blocks, which people can read."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> Any:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def cloud_config(boot: Boot, *, keep_sources: bool = False) -> str:
    """With `keep_sources`, cloud-init does not put its own archives in place of the image's."""
    userdata = boot.userdata
    document = _shared(boot, keep_sources) | {"runcmd": [runcmd_script(boot)]}
    bootcmd = document.pop("bootcmd", [])
    if userdata.bootcmd:
        mirror = before_agent(boot.machine, setting_mirror(boot.machine, boot.config))
        bootcmd.append(FUNCTIONS + bootcmd_shell(userdata) + mirror)
    snapd = setting_snapd(boot.machine, boot.config)
    if snapd and ("snap" in document or any(each.manager == "snap" for each in userdata.packages)):
        # cloud-init installs these before runcmd. It logs a command, so that is only a file's name.
        bootcmd.insert(0, f"mkdir -p -m 700 {WORK}; printf %s {single_quoted(snapd)} >{WORK}/snapd")
        document["snap"] = _with_first_command(document.get("snap"), _SET_UP_SNAPD)
    if bootcmd:
        document["bootcmd"] = bootcmd
    if userdata.packages:
        document["packages"] = [_package(each) for each in userdata.packages]
    return _text(document)


def controller_config(
    userdata: UserData, config: Mapping[str, Any], logins: Sequence[str], host_key: tuple[str, str]
) -> str:
    """For a machine that a client will log in to. `host_key` is the private key, then the public.

    The user's commands and packages are left to the boot script, which comes later.
    """
    boot = Boot("", "0", (), "", "", "", tuple(logins), userdata, config)
    ssh_keys = dict(zip(("ed25519_private", "ed25519_public"), host_key, strict=True))
    return _text(_shared(boot, keep_sources=False) | {"ssh_keys": ssh_keys})


def _shared(boot: Boot, keep_sources: bool) -> dict[str, Any]:
    """The login, the model's settings, and the user's keys, which override those."""
    wanted = {"package_update": boot.refreshes, "package_upgrade": boot.upgrades}
    document: dict[str, Any] = {key: True for key, value in wanted.items() if value}
    document |= {**boot.userdata.others, "users": _users(boot.userdata, boot.authorized_keys)}
    if settings := before_agent(boot.machine, setting_apt(boot.machine, boot.config)):
        document["bootcmd"] = [settings]
    apt = document.get("apt", {})
    keeps = keep_sources or boot.config.get("apt-mirror")
    if keeps and isinstance(apt, dict) and not apt.keys() & _CHOOSING_SOURCES:
        document["apt"] = {"preserve_sources_list": True} | apt
    return document


def _with_first_command(snap: object, command: str) -> dict[str, Any]:
    """cloud-init takes a list of commands, or a mapping that it sorts by key."""
    given = snap if isinstance(snap, dict) else {}
    commands = given.get("commands")
    if isinstance(commands, dict):
        commands = [commands[key] for key in sorted(commands)]
    return given | {"commands": [command, *(commands if isinstance(commands, list) else [])]}


def _text(document: dict[str, Any]) -> str:
    text = yaml.dump(document, Dumper=_Dumper, sort_keys=False, width=_UNFOLDED)
    return f"#cloud-config\n{text}"


def _package(package: Package) -> Any:
    entry = [package.name, package.version] if package.version else package.name
    return {package.manager: [entry]} if package.manager else entry


def _users(userdata: UserData, authorized_keys: Sequence[str]) -> list[Any]:
    """The user's own entry for the login adds to it, and cannot take its sudo or keys away."""
    login: dict[str, Any] = {"name": _LOGIN, "shell": "/bin/bash", "groups": list(LOGIN_GROUPS)}
    others: list[str | Mapping[str, Any]] = []
    for user in userdata.users:
        if not isinstance(user, str) and user.get("name") == _LOGIN:
            login |= user
        elif user != _LOGIN:
            others.append(user)
    login["sudo"] = "ALL=(ALL) NOPASSWD:ALL"
    keys = list(authorized_keys)
    for given in (
        login.pop("ssh_authorized_keys", None),
        login.pop("ssh-authorized-keys", None),
        userdata.others.get("ssh_authorized_keys"),  # meant for the image's default user
    ):
        keys += given if isinstance(given, list) else filter(None, [given])
    return [login | ({"ssh_authorized_keys": keys} if keys else {}), *others]
