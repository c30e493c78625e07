"""Work that the controller owes, stored by the transaction that made it necessary."""

from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from grigri.store.tables import columns, table

JobKind = Literal[
    "access",
    "firewall",
    "force-unit",
    "mirror",
    "presence",
    "profiles",
    "provision",
    "prune",
    "secrets",
    "survey",
    "volume",
]


@table("jobs", key="kind subject", indexes=["kind due"], quiet=True)
@dataclass(frozen=True)
class Job:
    kind: JobKind
    subject: str
    due: float
    serial: int = 0  # raised by each request, so that one made while the job runs is not lost


sa.Index(None, columns(Job).due)
