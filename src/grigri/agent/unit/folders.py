"""Cleaning up the folders of units that have left the machine.

A unit that the controller forgot in a restore was never removed by a user, so its folder is moved
aside and not deleted. Its name may be used again.
"""

import contextlib
import shutil
from pathlib import Path

from grigri.agent.layout import Layout
from grigri.agent.storage.devices import mounts_inside, move_folder, unmount
from grigri.domain.errors import GrigriError
from grigri.durable import write_durably
from grigri.wire.view import View


def clear_unit_folder(layout: Layout, home: Path, view: View, last_seen: int) -> None:
    """`last_seen` is the model's last restore when it last had the unit."""
    layout.tools.with_name(home.name).unlink(missing_ok=True)
    with contextlib.suppress(GrigriError, OSError):  # The agent's next start tries again.
        if last_seen != view.restored:
            set_aside_folder(layout, home, view)
            return
        # What a charm has mounted in its folder is not the unit's to take along.
        for point in sorted(mounts_inside(home), reverse=True):
            unmount(point)
        if not mounts_inside(home):
            shutil.rmtree(home, ignore_errors=True)


def set_aside_folder(layout: Layout, home: Path, view: View) -> None:
    layout.forgotten_units.mkdir(mode=0o700, exist_ok=True)
    move_folder(home, layout.forgotten_units / f"{home.name}-{view.restored}")


def clear_unit_folders(layout: Layout, view: View) -> None:
    """At the agent's start, for the units that left while it was away."""
    noted = layout.last_restore
    last_seen = int(noted.read_text()) if noted.exists() else 0
    for home in set(layout.agents.glob("unit-*")) - {layout.unit(name).home for name in view.units}:
        clear_unit_folder(layout, home, view, last_seen)
    if last_seen != view.restored:
        write_durably(noted, str(view.restored).encode())
