"""The boot script and a model's cloudinit-userdata, merged as cloud-init user data."""

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from grigri.clouds.boot import Boot, bootcmd_shell, runcmd_script
from grigri.clouds.user_commands import FUNCTIONS
from grigri.domain.userdata import Package, UserData

_LOGIN = "ubuntu"
_UNFOLDED = 2**31 - 1  # the widest line that libyaml takes
_Emitter: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


class _Dumper(_Emitter):  # type: ignore[misc]
    """Writes scripts as blocks, which people can read."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> Any:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def cloud_config(boot: Boot) -> str:
    userdata = boot.userdata
    users = _users(userdata, boot.authorized_keys)
    document = {**userdata.others, "users": users, "runcmd": [runcmd_script(boot)]}
    if userdata.bootcmd:
        document["bootcmd"] = [FUNCTIONS + bootcmd_shell(userdata)]
    if userdata.packages:
        document["packages"] = [_package(each) for each in userdata.packages]
    return _text(document)


def controller_config(userdata: UserData, logins: Sequence[str], host_key: tuple[str, str]) -> str:
    """For a machine that a client will log in to. `host_key` is the private key, then the public.

    The user's commands and packages are left to the boot script, which comes later.
    """
    ssh_keys = dict(zip(("ed25519_private", "ed25519_public"), host_key, strict=True))
    return _text({**userdata.others, "users": _users(userdata, logins), "ssh_keys": ssh_keys})


def _text(document: dict[str, Any]) -> str:
    text = yaml.dump(document, Dumper=_Dumper, sort_keys=False, width=_UNFOLDED)
    return f"#cloud-config\n{text}"


def _package(package: Package) -> Any:
    entry = [package.name, package.version] if package.version else package.name
    return {package.manager: [entry]} if package.manager else entry


def _users(userdata: UserData, authorized_keys: Sequence[str]) -> list[Any]:
    """The user's own entry for the login adds to it, and cannot take its sudo or keys away."""
    login: dict[str, Any] = {"name": _LOGIN, "shell": "/bin/bash"}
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
