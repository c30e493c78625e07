"""Machines as CloudSigma servers, through Apache Libcloud."""
