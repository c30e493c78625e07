"""How a machine is described to LXD, by the lxd cloud and by an agent that hosts containers."""

from grigri.domain.bases import Base
from grigri.domain.constraints import Constraints

TOKEN_KEY = "user.grigri-token"
AUTOSTART_KEY = "boot.autostart"
UBUNTU_IMAGES = "https://cloud-images.ubuntu.com/releases"


def image_alias(base: Base, arch: str, *, virtual: bool) -> str:
    """The name that Juju gives an image on the server, so that either finds the other's."""
    return f"juju/{base}/{arch}{'/vm' if virtual else ''}"


def instance_config(
    token: str, user_data: str, constraints: Constraints, *, virtual: bool
) -> dict[str, str]:
    config = {TOKEN_KEY: token, "cloud-init.user-data": user_data, AUTOSTART_KEY: "true"}
    if not virtual:
        config["security.nesting"] = "true"  # for containers, snaps and systemd's sandboxes
    if cores := constraints.number("cores"):
        config["limits.cpu"] = str(cores)
    if memory := constraints.number("mem"):
        config["limits.memory"] = f"{memory}MiB"
    return config


def root_disk_settings(constraints: Constraints) -> dict[str, str]:
    """What differs from the root disk of LXD's default profile."""
    settings = {}
    if size := constraints.number("root-disk"):
        settings["size"] = f"{size}MiB"
    if pool := constraints.text("root-disk-source"):
        settings["pool"] = pool
    return settings
