"""Google Compute Engine, through Google's own client."""

from grigri.clouds.gce.cloud import GceCloud

__all__ = ["GceCloud"]
