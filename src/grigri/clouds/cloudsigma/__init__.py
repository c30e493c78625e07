"""Machines as CloudSigma servers, through Apache Libcloud."""

from grigri.clouds.cloudsigma.cloud import CloudSigmaCloud

__all__ = ["CloudSigmaCloud"]
