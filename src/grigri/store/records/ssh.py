"""What each machine's agent has reported about logging in there."""

from dataclasses import dataclass

from grigri.store.records import machines  # noqa: F401
from grigri.store.tables import table


@table("machine_keys", key="machine", goes_with={"machine": "machines.id"})
@dataclass(frozen=True)
class MachineKeys:
    machine: str
    host_keys: tuple[str, ...]
    admitted: tuple[str, ...]  # fingerprints of the model's keys
    failure: str
