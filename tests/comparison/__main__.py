"""`python -m tests.comparison juju|grigri FOLDER [MACHINES]` keeps a system up, to explore by hand.

It writes FOLDER/cli, which runs the system's client in its network. SIGINT or SIGTERM ends it.
"""

import contextlib
import os
import shlex
import signal
import sys
from pathlib import Path

from tests.comparison.grigri_system import grigri_system
from tests.comparison.juju_system import juju_system

SYSTEMS = {"grigri": grigri_system, "juju": juju_system}


def main(name, folder, machines="2"):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    (folder := Path(folder).absolute()).mkdir()
    with SYSTEMS[name](folder, int(machines)) as system, contextlib.suppress(KeyboardInterrupt):
        enter = ["nsenter", f"--net=/proc/{os.getpid()}/fd/{system.network.namespace.fileno()}"]
        variables = [f"{key}={value}" for key, value in system.env.items()]
        command = shlex.join([*enter, "env", "-i", *variables, str(system.program)])
        (folder / "cli").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / "cli").chmod(0o755)
        system.set_up()
        print(f"ready: run {folder}/cli, and end with: kill {os.getpid()}", flush=True)
        signal.pause()


if __name__ == "__main__":
    main(*sys.argv[1:])
