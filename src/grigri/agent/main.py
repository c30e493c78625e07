"""`jujud`: the agent's command line."""

import gc
import json
import os
import sys
from pathlib import Path

from grigri import JUJU_VERSION
from grigri.domain.bases import juju_arch
from grigri.domain.errors import GrigriError, Unauthenticated

# The service is not restarted after this exit status.
MACHINE_REMOVED = 3


def main() -> None:
    match sys.argv[1:]:
        case ["version" | "--version"]:
            # An upgrade tries a new agent with this, so it loads all that an agent runs.
            import grigri.agent.machine  # noqa: F401
            from grigri.agent.host.facts import describe_machine

            print(f"{JUJU_VERSION}-{describe_machine().base.name}-{juju_arch(os.uname().machine)}")
        case ["machine", conf]:
            _run_machine(Path(conf).absolute())
        case ["storage", conf]:
            _mount_storage(Path(conf).absolute())
        case _:
            print("ERROR usage: jujud version | jujud machine|storage AGENT_CONF", file=sys.stderr)
            sys.exit(2)


def _mount_storage(conf: Path) -> None:
    from grigri.agent.layout import Layout
    from grigri.agent.storage.boot import mount_at_boot

    os.umask(0o022)
    layout = Layout(conf.parents[5], json.loads(conf.read_bytes())["machine"])
    sys.exit(0 if mount_at_boot(layout) else 1)


def _run_machine(conf: Path) -> None:
    """The file is ROOT/var/lib/juju/agents/machine-N/agent.conf; the agent stays under ROOT."""
    gc.disable()  # What the imports make stays for good, so no collection need look at it.
    from grigri.agent.api.client import Credential
    from grigri.agent.layout import Layout
    from grigri.agent.machine import serve
    from grigri.wire.codec import decode

    gc.freeze()
    gc.enable()
    os.umask(0o022)
    try:
        boot = decode(Credential, json.loads(conf.read_bytes()))
        serve(Layout(conf.parents[5], boot.machine), boot)
    except Unauthenticated:
        print("stopping, as this machine has been removed", file=sys.stderr, flush=True)
        os._exit(MACHINE_REMOVED)
    except (GrigriError, OSError) as error:
        print(f"ERROR cannot run the agent: {error}", file=sys.stderr, flush=True)
        os._exit(1)
