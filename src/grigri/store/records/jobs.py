"""Work that the controller owes, stored by the transaction that made it necessary."""

from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from grigri.store.tables import columns, table

JobKind = Literal[
    "access",
    "collect",
    "election",
    "faults",
    "firewall",
    "force-relation",
    "force-unit",
    "mirror",
    "power",
    "presence",
    "profiles",
    "provision",
    "prune",
    "recheck",
    "release",
    "rollout",
    "secrets",
    "snapshot",
    "snapshot-disks",
    "survey",
    "tidy",
    "unknown-instances",
    "volume",
]


@table("jobs", key="kind subject", indexes=["kind due", "attempts", "waiting_since"], quiet=True)
@dataclass(frozen=True)
class Job:
    kind: JobKind
    subject: str
    due: float
    serial: int = 0  # raised by each request, so that one made while the job runs is not lost
    attempts: int = 0  # those that have failed since it last succeeded
    error: str = ""  # of the last of them
    failing_since: float = 0  # the time of the first
    waiting: str = ""  # why it cannot go on, when that is no failure
    waiting_since: float = 0


sa.Index(None, columns(Job).due)
