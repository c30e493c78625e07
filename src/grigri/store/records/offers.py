"""Offers, and what each model knows of the other side of a relation between two.

Nothing here has a foreign key to another model, which may go at any time.
"""

from dataclasses import dataclass, field

from grigri.domain.status import Status
from grigri.store.records import relations  # noqa: F401
from grigri.store.tables import table


@table("offers", key="name", cascade={"application": "applications.name"})
@dataclass(frozen=True)
class Offer:
    name: str
    serial: int  # tells it from an earlier offer of the same name
    application: str
    endpoints: tuple[str, ...]
    users: dict[str, str] = field(default_factory=dict)  # each one's level of access
    maker: str = ""  # who administers it only for having made it, as the model's admin
    description: str = ""  # in place of its charm's


@table("saas", key="name", cascade={"name": "applications.name"})
@dataclass(frozen=True)
class Saas:
    """In a consuming model: the offer that a remote application stands for."""

    name: str
    source: str  # the UUID of the offering model
    offer: int  # its serial
    url: str  # like admin/prod.mysql
    user: str  # who consumed it
    refusal: Status | None = None  # why the offer turned down the last relation


@table("consumers", key="name", cascade={"name": "applications.name"}, indexes=["offer"])
@dataclass(frozen=True)
class Consumer:
    """In an offering model: whom a remote application stands for, in its one relation."""

    name: str
    source: str  # the UUID of the consuming model
    relation: int  # the relation's id there
    offer: int  # its serial
    user: str


@table("mirror_marks", key="relation", cascade={"relation": "relations.id"}, quiet=True)
@dataclass(frozen=True)
class MirrorMark:
    """The other half of a relation has all that this model held at this revision."""

    relation: int
    revision: int
