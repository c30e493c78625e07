"""What the controller keeps about its own running: settings, log allowances and health."""

from dataclasses import dataclass

from grigri.store.records import machines  # noqa: F401
from grigri.store.tables import table


@table("controller_settings", key="name", in_model=False)
@dataclass(frozen=True)
class ControllerSetting:
    """Only those that differ from their defaults are stored."""

    name: str
    value: str | int | bool


@table("log_allowances", key="machine", cascade={"machine": "machines.id"}, quiet=True)
@dataclass(frozen=True)
class LogAllowance:
    """How many more log records a machine could send at `time`."""

    machine: str
    records: float
    time: float
    warned: float = 0  # when the log last said that some were dropped


@table("health_checks", key="token", in_model=False)
@dataclass(frozen=True)
class HealthCheck:
    """Written and deleted in one transaction, to see that a commit works."""

    token: str
