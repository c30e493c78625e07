"""Spaces. `alpha` has no record: it holds every subnet that no other space does."""

from dataclasses import dataclass

from grigri.store.tables import table


@table("spaces", key="name")
@dataclass(frozen=True)
class Space:
    name: str
    id: int
    subnets: tuple[str, ...] = ()
