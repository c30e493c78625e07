"""Uploaded files, which all models share by digest, and the charms of one model."""

from dataclasses import dataclass

from grigri.domain.charm import CharmMeta
from grigri.store.tables import table


@table("blobs", key="digest", in_model=False)
@dataclass(frozen=True)
class Blob:
    digest: str  # SHA-256
    size: int
    uploaded: float
    complete: bool = False
    charm: CharmMeta | None = None
    fingerprint: str = ""  # SHA-384, by which Juju knows a resource; set once it is complete


@table("blob_chunks", key="digest number", in_model=False, cascade={"digest": "blobs.digest"})
@dataclass(frozen=True)
class BlobChunk:
    digest: str
    number: int
    data: bytes


@table("charms", key="url", restrict={"digest": "blobs.digest"})
@dataclass(frozen=True)
class Charm:
    url: str
    digest: str
    revision: int
    meta: CharmMeta


@table("uploads", key="digest user", in_model=False, cascade={"digest": "blobs.digest"})
@dataclass(frozen=True)
class Upload:
    digest: str
    user: str
