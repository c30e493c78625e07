"""The manual cloud: one host that exists already, driven over SSH."""

from grigri.clouds.manual.cloud import ManualCloud

__all__ = ["ManualCloud"]
