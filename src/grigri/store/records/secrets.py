"""Secrets: their encrypted revisions, who may read them, and who does."""

from dataclasses import dataclass

from grigri.store.records import applications  # noqa: F401
from grigri.store.tables import table

NO_RELATION = -1


@table("secrets", key="id", indexes=["owner label"])
@dataclass(frozen=True)
class Secret:
    id: str
    owner: str  # a unit, an application or `domain.secrets.MODEL_OWNER`
    created: float
    updated: float
    latest: int = 0  # its newest revision, which is never removed alone
    label: str = ""  # its owner's; for a user's secret, its name
    description: str = ""
    rotation: str = ""
    rotates: float | None = None
    rotation_notice: int = 0  # the model's revision at which its owner was asked, until it has
    auto_prune: bool = False
    source: str = ""  # of a borrowed one, which has no owner or revisions here: its model's UUID


@table("secret_revisions", key="secret number", cascade={"secret": "secrets.id"})
@dataclass(frozen=True)
class SecretRevision:
    secret: str
    number: int
    sealed: bytes
    created: float
    expires: float | None = None
    remind_at: float | None = None  # when its owner is next told that it has expired
    expiry_notice: int = 0  # the model's revision at which it was last told


@table(
    "secret_grants",
    key="secret subject relation",
    cascade={"secret": "secrets.id"},
    indexes=["subject", "relation"],
)
@dataclass(frozen=True)
class SecretGrant:
    secret: str
    subject: str  # a unit or an application
    relation: int = NO_RELATION  # the grant ends with it
    tracked: tuple[int, ...] = ()  # the revisions that its readers in another model track


@table(
    "secret_consumers",
    key="secret unit",
    cascade={"secret": "secrets.id", "unit": "units.name"},
    indexes=["unit label", "secret revision"],
)
@dataclass(frozen=True)
class SecretConsumer:
    """A unit that has read the secret, and still may."""

    secret: str
    unit: str
    revision: int  # the one that it tracks
    label: str = ""
    notice: int = 0  # the serial of its last change: a new revision, or a restore


@table("secret_updates", key="target secret", quiet=True)
@dataclass(frozen=True)
class SecretUpdate:
    """Another model has yet to hear of a change to a secret that it lends to this one, or reads."""

    target: str  # that model's UUID
    secret: str  # an id, which may have been removed since
    changed: int  # this model's revision
