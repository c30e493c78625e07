"""Who has sent which file, and so has shown that they hold its content and not just its digest."""

from dataclasses import dataclass

from grigri.store.records import charms  # noqa: F401
from grigri.store.tables import table


@table("uploads", key="digest user", in_model=False, goes_with={"digest": "blobs.digest"})
@dataclass(frozen=True)
class Upload:
    digest: str
    user: str
