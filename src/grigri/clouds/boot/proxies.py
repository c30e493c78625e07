"""Shell text that applies the model's proxies and mirror before there is an agent.

It leaves the files and records that the agent would, so that the agent can change or undo them.
A proxy's URL may hold a password, so it is given only to the shell's own commands.
"""

import json
from collections.abc import Mapping
from typing import Any

from grigri.clouds.boot.program import SNAPD
from grigri.domain.managed_files import HEADER, SOURCES, UBUNTU_SECURITY
from grigri.domain.names import machine_tag
from grigri.domain.proxies import PROXY_SCRIPT, proxy_files, snap_options, snap_settings
from grigri.domain.userdata import single_quoted

_FIRST_ARCHIVE = r"s/^(deb\s+(\[[^]]*\]\s+)?|URIs:\s*)(\S+).*/\3/p"
_SWAP = (
    f'{{for (i = 1; i <= NF; i++) if ($i == ENVIRON["OLD"] || $i ~ "^{UBUNTU_SECURITY}/?$")'
    ' $i = ENVIRON["NEW"]; print}'
)


def agent_home(machine: str) -> str:
    return f"/var/lib/juju/agents/{machine_tag(machine)}"


def before_agent(machine: str, commands: str) -> str:
    """The commands run only until the agent is installed: it may know newer settings."""
    if not commands:
        return ""
    return f"[ -e {agent_home(machine)}/agent.conf ] || (umask 22\n{commands})\n"


def writing(path: str, text: str) -> str:
    folder = path.rpartition("/")[0]
    return f"mkdir -p /{folder} && printf %s {single_quoted(HEADER + text)} >/{path}\n"


def setting_apt(machine: str, config: Mapping[str, Any]) -> str:
    """Writes the proxy files, and sets the mirror."""
    files = (writing(path, text) for path, text in proxy_files(config).items() if text)
    return "".join(files) + setting_mirror(machine, config)


def setting_mirror(machine: str, config: Mapping[str, Any]) -> str:
    """Safe to repeat, as it must be once the user's commands may have changed the sources."""
    if not (mirror := config.get("apt-mirror")):
        return ""
    home = agent_home(machine)
    return f"""\
new={single_quoted(mirror)}
for name in {" ".join(SOURCES)}; do
 old=$(sed -nE '{_FIRST_ARCHIVE}' /etc/apt/$name 2>/dev/null | head -n 1)
 [ "$old" ] || continue
 [ "$old" != "$new" ] || break
 mkdir -p {home}
 printf '["%s", "%s", %s]' $name "$old" {single_quoted(json.dumps(mirror))} >{home}/mirror.json
 text=$(OLD=$old NEW=$new awk '{_SWAP}' /etc/apt/$name) && printf '%s\\n' "$text" >/etc/apt/$name
 break
done
"""


def setting_snapd(machine: str, config: Mapping[str, Any]) -> str:
    """Safe to repeat. It needs a system that has started."""
    if not (settings := snap_settings(config)):
        return ""
    record = f"{agent_home(machine)}/snap.json"
    facts = {"settings": settings, "options": snap_options(settings), "record": record}
    return (
        f"[ -e {record} ] || [ ! -e /usr/bin/snap ] || /usr/bin/python3 -IS - <<'GRIGRI_SNAPD'\n"
        f"B = {facts!a}{SNAPD}GRIGRI_SNAPD\n"
    )


def exporting_proxies(config: Mapping[str, Any]) -> str:
    return f". /{PROXY_SCRIPT}" if proxy_files(config)[PROXY_SCRIPT] else ""
