"""The local cloud: each machine is a namespace sandbox on the controller's own host."""

from grigri.clouds.local.cloud import LocalCloud

__all__ = ["LocalCloud"]
