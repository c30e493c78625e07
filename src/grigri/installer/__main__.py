"""What a controller's systemd service runs: `python -m grigri.installer start|stop FOLDER`."""

import os
import sys
from pathlib import Path

from grigri.client import hosted
from grigri.domain.errors import GrigriError


def _start(folder: str) -> list[str]:
    """Replace a controller that a command started, so that systemd is its parent."""
    hosted.check_not_stopped(folder)
    hosted.kill(folder)
    failures = hosted.resume(folder)
    Path(os.environ["PIDFILE"]).write_text(f"{hosted.pid(folder)}\n")
    return failures


def _stop(folder: str) -> list[str]:
    hosted.kill(folder)
    return hosted.shut_down_machines(folder)


def main(step: str, folder: str) -> None:
    try:
        with hosted.folder_lock(folder):
            warnings = {"start": _start, "stop": _stop}[step](folder)
    except GrigriError as error:
        sys.exit(f"ERROR cannot {step} the controller: {error}")
    for warning in warnings:
        print(f"WARNING {warning}", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
