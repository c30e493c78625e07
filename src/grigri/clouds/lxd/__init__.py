"""The `lxd` cloud: machines are the containers or virtual machines of an LXD server."""

from grigri.clouds.lxd.cloud import LxdCloud

__all__ = ["LxdCloud"]
