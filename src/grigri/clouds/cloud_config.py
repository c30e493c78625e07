"""The boot script and a model's cloudinit-userdata, merged as cloud-init user data."""

import sys
from collections.abc import Mapping
from typing import Any

import yaml

from grigri.clouds.boot import Boot, bootcmd_shell, runcmd_script
from grigri.clouds.user_commands import FUNCTIONS
from grigri.domain.userdata import Package

_LOGIN = "ubuntu"


class _Dumper(yaml.SafeDumper):
    """Writes scripts as blocks, which people can read."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def cloud_config(boot: Boot) -> str:
    userdata = boot.userdata
    document = {**userdata.others, "users": _users(boot), "runcmd": [runcmd_script(boot)]}
    if userdata.bootcmd:
        document["bootcmd"] = [FUNCTIONS + bootcmd_shell(userdata)]
    if userdata.packages:
        document["packages"] = [_package(each) for each in userdata.packages]
    text = yaml.dump(document, Dumper=_Dumper, sort_keys=False, width=sys.maxsize)
    return f"#cloud-config\n{text}"


def _package(package: Package) -> Any:
    entry = [package.name, package.version] if package.version else package.name
    return {package.manager: [entry]} if package.manager else entry


def _users(boot: Boot) -> list[Any]:
    """The user's own entry for the login adds to it, and cannot take its sudo or keys away."""
    login: dict[str, Any] = {"name": _LOGIN, "shell": "/bin/bash"}
    others: list[str | Mapping[str, Any]] = []
    for user in boot.userdata.users:
        if not isinstance(user, str) and user.get("name") == _LOGIN:
            login |= user
        elif user != _LOGIN:
            others.append(user)
    login["sudo"] = "ALL=(ALL) NOPASSWD:ALL"
    keys = list(boot.authorized_keys)
    for given in (
        login.pop("ssh_authorized_keys", None),
        login.pop("ssh-authorized-keys", None),
        boot.userdata.others.get("ssh_authorized_keys"),  # meant for the image's default user
    ):
        keys += given if isinstance(given, list) else filter(None, [given])
    return [login | ({"ssh_authorized_keys": keys} if keys else {}), *others]
