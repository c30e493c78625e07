"""Preinstalling the agent: writing to a new machine's disk what the boot script would install.

The machine then downloads nothing, and Python loads the agent while systemd starts the system.
The agent applies the model's proxies and mirror itself, before its first hook.
"""

import json
from pathlib import Path

from grigri.clouds.boot.proxies import agent_home
from grigri.clouds.boot.script import Boot, agent_conf, agent_service
from grigri.clouds.local.boot.system import UNITS
from grigri.clouds.local.layers import Layer
from grigri.clouds.local.roots import PYTHON, named_python, within
from grigri.domain.managed_files import BOOT_LOCK
from grigri.domain.names import machine_tag

_OLDEST_PYTHON = (3, 10)

# Only this first start is out of order. The agent waits for the lock before it reports the
# machine or runs a hook, so by then its files are on disk and the system has started.
_SCRIPT = """\
umask 77
exec 9>/{lock} && flock 9 || exit
systemctl start --no-block --job-mode=ignore-dependencies {service}
ln -sf ../{service} /{units}/multi-user.target.wants/
sync {files}
systemctl start basic.target
"""


def can_preinstall(root: Path, boot: Boot) -> bool:
    """Otherwise the boot script has commands to run first, or a Python to install or refuse."""
    return bool(boot.software) and boot.is_self_contained and _can_run_agent(root)


def _can_run_agent(root: Path) -> bool:
    python = named_python(root) if within(root, PYTHON).exists() else None
    return python is not None and tuple(map(int, python.split("."))) >= _OLDEST_PYTHON


def preinstall(layer: Layer, boot: Boot) -> str:
    """Returns the script that starts the agent at the machine's first boot."""
    tag = machine_tag(boot.machine)
    tools, service = f"/var/lib/juju/tools/{tag}", f"jujud-{tag}.service"
    files: dict[str, tuple[str | bytes, int]] = {
        f"{tools}/agent.pyz": (boot.software, 0o644),
        f"{tools}/jujud": (f'#!/bin/sh\nexec "/{PYTHON}" -IS {tools}/agent.pyz "$@"\n', 0o755),
        f"{agent_home(boot.machine)}/agent.conf": (json.dumps(agent_conf(boot)), 0o600),
        f"/{UNITS}/{service}": (agent_service(boot), 0o644),
    }
    for path, (content, mode) in files.items():
        layer.write(path.removeprefix("/"), content, mode)
    return _SCRIPT.format(lock=BOOT_LOCK, service=service, units=UNITS, files=" ".join(files))
