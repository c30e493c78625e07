"""The `maas` cloud: machines are nodes that MAAS allocates, deploys and takes back."""

from grigri.clouds.maas.cloud import MaasCloud

__all__ = ["MaasCloud"]
