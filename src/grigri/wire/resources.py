"""Requests about resources."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GivenResource:
    digest: str  # that its upload returned
