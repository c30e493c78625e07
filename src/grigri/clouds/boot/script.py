"""The one script that turns a Linux host with systemd and python3 into a machine.

It is safe to repeat, and the credential shows in no command line and no log. It must fit, with a
user's commands, into 16 KB of cloud-init user data.

The agent is installed after preruncmd and started only after postruncmd. So no hook runs and no
machine is `started` before the user's commands have ended, and every report can use the boot
credential, which the agent has not yet spent.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from grigri.clouds.boot.program import MAIN, PROGRAM, STEPS
from grigri.clouds.boot.proxies import (
    before_agent,
    exporting_proxies,
    setting_apt,
    setting_mirror,
    setting_snapd,
    writing,
)
from grigri.clouds.boot.user_commands import (
    FUNCTIONS,
    REFRESH,
    WORK,
    entries,
    installing,
    installing_snaps,
    one_shell,
    part,
    upgrading,
)
from grigri.clouds.boot.user_files import certificate_parts, file_parts
from grigri.domain.managed_files import NEEDRESTART_FILE, NEEDRESTART_TEXT
from grigri.domain.names import machine_tag
from grigri.domain.proxies import snap_settings
from grigri.domain.userdata import Package, UserData, single_quoted
from grigri.domain.userdata_files import FILE_KEYS, is_true
from grigri.wire import paths
from grigri.wire.agent import ReportBoot, agent_user
from grigri.wire.connection import SERVER_NAME

_HOLD = f"{WORK}/runcmd"  # the script of preruncmd and postruncmd, while that runs
_STEP = f"/bin/sh {WORK}/step"
_CLOUD_INIT_LOG = "/var/log/cloud-init.log"
_UPGRADE, _SNAPD = "enable-os-upgrade", "snap-proxy"  # parts that are not the user's
_REFRESH = f"{{ [ ! -e /usr/bin/apt-get ] || {REFRESH} || :; }}"  # its failure is only logged
_NO_PYTHON = "python3 is missing and cannot be installed; use a base that has Python 3.10 or later"


@dataclass(frozen=True)
class Boot:
    model_uuid: str
    machine: str
    addresses: tuple[str, ...]  # the controller's: "host:port" or "unix:PATH"
    ca_cert: str
    password: str = field(repr=False)  # good for booting, until the agent enrols
    hostname: str = ""
    authorized_keys: tuple[str, ...] = ()
    userdata: UserData = field(default_factory=UserData)
    config: Mapping[str, Any] = field(default_factory=dict, repr=False)  # the model's
    software: bytes = field(default=b"", repr=False)  # the agent, for a cloud that makes the disk

    @property
    def refreshes(self) -> bool:
        return self._wants("package_update", "enable-os-refresh-update")

    @property
    def upgrades(self) -> bool:
        return self._wants("package_upgrade", _UPGRADE)

    @property
    def is_self_contained(self) -> bool:
        """Whether its script runs none of the user's commands, and installs no package."""
        given = self.userdata
        commands = given.bootcmd or given.preruncmd or given.postruncmd
        files = any(key in given.others for key in FILE_KEYS)
        return not (
            commands or files or given.packages or self.upgrades or snap_settings(self.config)
        )

    def without_updates(self) -> "Boot":
        off = {"enable-os-refresh-update": False, _UPGRADE: False}
        return replace(self, config={**self.config, **off})

    def _wants(self, key: str, setting: str) -> bool:
        """As in Juju, the user data overrides the model's setting."""
        return is_true(self.userdata.others.get(key, self.config.get(setting)))


# KillMode spares what hooks have left running; the agent itself ends a hook that was cut off.
# Exit status 3 means that the machine has been removed.
# The condition keeps a postruncmd from starting the agent early; a reboot lifts it.
_SERVICE = """\
[Unit]
Description=grigri agent for {tag}
StartLimitIntervalSec=0
ConditionPathExists=!{hold}
[Service]
ExecStart=/var/lib/juju/tools/{tag}/jujud machine /var/lib/juju/agents/{tag}/agent.conf
Environment=MALLOC_ARENA_MAX=1
Restart=always
RestartSec=200ms
RestartPreventExitStatus=3
SuccessExitStatus=3
KillMode=process
LimitNOFILE=64000
[Install]
WantedBy=multi-user.target
"""


def agent_conf(boot: Boot) -> dict[str, Any]:
    return {
        "machine": boot.machine,
        "user": agent_user(boot.model_uuid, boot.machine),
        "password": boot.password,
        "addresses": boot.addresses,
        "ca_cert": boot.ca_cert,
    }


def agent_service(boot: Boot) -> str:
    return _SERVICE.format(tag=machine_tag(boot.machine), hold=_HOLD)


def boot_script(boot: Boot) -> str:
    """POSIX sh, to run as root on a host without cloud-init. It holds the boot credential."""
    shells, settings = _shells(boot), setting_apt(boot.machine, boot.config)
    if boot.refreshes and boot.is_self_contained:
        settings += f"{_REFRESH} </dev/null\n"
    return _script(boot, before_agent(boot.machine, settings), shells, _finding_python(boot))


def runcmd_script(boot: Boot) -> str:
    """What is left to do once cloud-init has run `bootcmd_shell` and its own modules."""
    userdata, parts = boot.userdata, []
    shells = {"bootcmd": ""} if userdata.bootcmd else {}  # only its log is left to read
    if keys := [*userdata.others, *["users"] * bool(userdata.users)]:
        parts.append(part("cloud-init", _checking_modules(*keys)))
    if userdata.packages or boot.upgrades:
        name = "packages" if userdata.packages else _UPGRADE
        parts.append(part(name, _checking_modules("package_update_upgrade_install")))
    if snapd := setting_snapd(boot.machine, boot.config):
        parts.append(part(_SNAPD, snapd))
    if parts:
        shells["packages"] = one_shell("packages", *parts)
    return _script(boot, "", shells, "")


def bootcmd_shell(userdata: UserData) -> str:
    return one_shell("bootcmd", entries("bootcmd", userdata.bootcmd))


def _shells(boot: Boot) -> dict[str, str]:
    """What cloud-init would do before runcmd, in its order, by the name of each shell's log."""
    userdata, shells = boot.userdata, {}
    if userdata.bootcmd:
        shells["bootcmd"] = bootcmd_shell(userdata)
    if parts := file_parts(userdata, deferred=False) + certificate_parts(userdata):
        shells["files"] = one_shell("files", *parts)
    if shells and (mirror := setting_mirror(boot.machine, boot.config)):
        shells[[*shells][-1]] += f"({mirror})\n"
    if parts := _package_parts(boot) + file_parts(userdata, deferred=True):
        exports = exporting_proxies(boot.config)
        shells["packages"] = one_shell(
            "packages", *[part("proxy", exports)] * bool(exports), *parts
        )
    return shells


def _package_parts(boot: Boot) -> list[str]:
    """snapd is set up after the packages, as it may be one of them."""
    packages = [each for each in boot.userdata.packages if each.manager != "snap"]
    snaps = [each for each in boot.userdata.packages if each.manager == "snap"]
    refresh = boot.refreshes and not (boot.is_self_contained or boot.upgrades or packages)
    commands = [
        ("refresh", _REFRESH if refresh else ""),
        (_UPGRADE, upgrading() if boot.upgrades else ""),
        ("packages", installing(packages) if packages else ""),
        (_SNAPD, setting_snapd(boot.machine, boot.config)),
        ("packages", installing_snaps(snaps)),
    ]
    return [part(name, command) for name, command in commands if command]


def _checking_modules(*keys: str) -> str:
    """Fails if a module of cloud-init has failed whose name starts as one of the keys does."""
    names = "|".join(re.sub("[^a-z0-9]", ".", key[:40]) for key in keys if key)
    failure = rf"s,.*Running (module ({names})\S*) .* failed$,\1 failed; see {_CLOUD_INIT_LOG},p"
    return f"! sed -nE '{failure}' {_CLOUD_INIT_LOG} | grep ."


def _script(boot: Boot, settings: str, earlier_shells: dict[str, str], finding_python: str) -> str:
    userdata = boot.userdata
    if not (earlier_shells or userdata.preruncmd or userdata.postruncmd):
        return f"#!/bin/sh\n{settings}{_step(boot, 'boot', [], finding_python)}"
    # As in Juju, postruncmd has the proxies in its environment, and preruncmd has not.
    between = f"{_STEP} between || exit\n{exporting_proxies(boot.config)}"
    runcmd = one_shell(
        "runcmd",
        entries("preruncmd", userdata.preruncmd),
        part("agent", between.strip()),
        entries("postruncmd", userdata.postruncmd),
    )
    step = _step(boot, '"$1"', [*earlier_shells, "runcmd"], finding_python)
    return (
        f"#!/bin/sh\n{settings}{writing(NEEDRESTART_FILE, NEEDRESTART_TEXT)}{FUNCTIONS}"
        f"cat >{WORK}/step <<'GRIGRI_STEP'\n{step}GRIGRI_STEP\n"
        f"trap 'rm -rf {WORK}' EXIT\n"
        f"{_STEP} before\n"
        "case $? in\n"
        f"0) {''.join(earlier_shells.values())}{runcmd};;\n"
        "3) ;;\n"  # The commands have had their turn, and one of them may have rebooted the host.
        "*) exit 1;;\n"
        "esac\n"
        f"rm -f {_HOLD}\n"
        f"{_STEP} after\n"
    )


def _step(boot: Boot, function: str, logs: list[str], finding_python: str) -> str:
    facts = {
        "conf": agent_conf(boot),
        "tag": machine_tag(boot.machine),
        "server": SERVER_NAME,
        "report": ReportBoot.path(),
        "software": paths.AGENT_SOFTWARE,
        "service": agent_service(boot),
        "logs": logs,
        "first": "running cloudinit-userdata" if boot.userdata.keys else "setting up packages",
    }
    # JSON of ASCII strings, lists and mappings is Python too, and is one line.
    return (
        f"PATH=/usr/bin:/bin:$PATH\n{finding_python}"
        f"python3 -IS - {function} <<'GRIGRI_BOOT'\n"
        f"B = {json.dumps(facts)}{PROGRAM}{STEPS if logs else ''}{MAIN}GRIGRI_BOOT\n"
    )


def _finding_python(boot: Boot) -> str:
    """Installs python3 unless the user's commands still may, and else has curl say why not."""
    report = json.dumps({"stage": "checking the host", "failure": _NO_PYTHON})
    login = f"{agent_user(boot.model_uuid, boot.machine)}:{boot.password}"
    routes = (
        f"--unix-socket={address.removeprefix('unix:')}"
        if address.startswith("unix:")
        else f"--connect-to=::{address}"
        for address in boot.addresses
    )
    return f"""\
if ! command -v python3 >/dev/null; then
 [ "$1" != before ] || exit 0
 {installing([Package("python3")])} </dev/null
fi
if ! command -v python3 >/dev/null; then
 echo 'ERROR cannot boot: {_NO_PYTHON}' >&2
 ca=$(mktemp) && printf %s {single_quoted(boot.ca_cert)} >"$ca"
 for route in {" ".join(map(single_quoted, routes))}; do
  echo 'user = "{login}"' | curl -q -fsm 20 -K - --noproxy '*' --cacert "$ca" \\
   "${{route%%=*}}" "${{route#*=}}" -d '{report}' https://{SERVER_NAME}{ReportBoot.path()} && break
 done
 rm -f "$ca"
 exit 1
fi
"""
