"""Applies the model's proxy, apt and snap settings to the machine, before hooks can need them.

It also keeps needrestart from restarting the agent. Only what grigri wrote is ever undone. A
failure is logged, and tried again at the next change of the model's config or start of the agent.
"""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from grigri.agent.host.apt_mirror import set_apt_mirror
from grigri.agent.host.snapd import configure_snapd
from grigri.agent.services import Services
from grigri.domain.managed_files import HEADER, managed_files
from grigri.domain.proxies import snap_settings
from grigri.durable import write_durably
from grigri.wire.view import View

_WAIT_FOR_SNAPD = 5.0


def apply_settings(services: Services, view: View, earlier: View | None) -> None:
    config, home = view.model.config, services.layout.home
    if earlier and earlier.model.config == config:
        return
    root, mirror = services.layout.agents.parents[3], str(config.get("apt-mirror") or "")
    for name, text in managed_files(config).items():
        _try(services, f"write /{name}", partial(_sync_file, root / name, text))
    _try(services, "set apt-mirror", partial(set_apt_mirror, root, home / "mirror.json", mirror))
    record, wanted = home / "snap.json", snap_settings(config)
    if (wanted or record.exists()) and (root / "usr/bin/snap").exists():
        configure = partial(configure_snapd, root / "run/snapd.socket", record, wanted)
        _snapd.do(partial(_try, services, "set up snapd", configure))


def _sync_file(path: Path, text: str) -> None:
    wanted, present = (HEADER + text).encode(), path.read_bytes() if path.exists() else b""
    if text and present != wanted:
        write_durably(path, wanted, 0o644)
    elif not text and present.startswith(HEADER.encode()):
        path.unlink()


def _try(services: Services, what: str, work: Callable[[], None]) -> None:
    try:
        work()
    except Exception as error:
        services.log("WARNING", f"cannot {what}: {error}")


class _Queue:
    """Does work in order, and waits only briefly for it: snapd can take minutes after a boot."""

    def __init__(self) -> None:
        self._last: threading.Thread | None = None

    def do(self, work: Callable[[], None]) -> None:
        previous = self._last

        def in_turn() -> None:
            if previous:
                previous.join()
            work()

        self._last = threading.Thread(target=in_turn, daemon=True)
        self._last.start()
        self._last.join(_WAIT_FOR_SNAPD)


_snapd = _Queue()
