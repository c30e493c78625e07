"""The systemd units through which guests outlive the agent, and a reboot of their host."""

from collections.abc import Mapping
from pathlib import Path

from grigri.agent.containers.programs import run
from grigri.durable import write_durably

_FOLDER = Path("/etc/systemd/system")


def has_unit(name: str) -> bool:
    return (_FOLDER / name).exists()


def is_stopped(name: str) -> bool:
    state = run(["systemctl", "show", "--value", "--property=ActiveState", name])
    return state.strip() in ("inactive", "failed")


def write_units(units: Mapping[str, str]) -> None:
    for name, text in units.items():
        write_durably(_FOLDER / name, text.encode(), 0o644)
    run(["systemctl", "daemon-reload"])


def remove_units(*names: str) -> None:
    """Stop and forget those that exist."""
    for name in filter(has_unit, names):
        run(["systemctl", "disable", "--now", name])
        if run(["systemctl", "show", "--value", "--property=ActiveState", name]) == "failed\n":
            run(["systemctl", "reset-failed", name])
        (_FOLDER / name).unlink()
    run(["systemctl", "daemon-reload"])
