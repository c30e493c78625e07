"""The one script that turns a Linux host with systemd and python3 into a machine.

It is safe to repeat, and the credential shows in no command line and no log. It must fit, with a
user's commands, into 16 KB of cloud-init user data.

The agent is installed after preruncmd and started only after postruncmd. So no hook runs and no
machine is `started` before the user's commands have ended, and every report can use the boot
credential, which the agent has not yet spent.
"""

import json
from dataclasses import dataclass, field

from grigri.clouds.boot_program import MAIN, PROGRAM, STEPS
from grigri.clouds.user_commands import FUNCTIONS, WORK, entries, installing, one_shell, part
from grigri.domain.names import machine_tag
from grigri.domain.userdata import Package, UserData, single_quoted
from grigri.wire import paths
from grigri.wire.agent import ReportBoot, agent_user
from grigri.wire.connection import SERVER_NAME

_HOLD = f"{WORK}/runcmd"  # the script of preruncmd and postruncmd, while that runs
_STEP = f"/bin/sh {WORK}/step"
_CHECK_PACKAGES = (
    '! grep -qs "Running module package.update.upgrade.install .* failed" /var/log/cloud-init.log'
    ' || ! echo "see /var/log/cloud-init-output.log"'
)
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

    @property
    def is_self_contained(self) -> bool:
        """Whether its script runs none of the user's commands, and installs no package."""
        given = self.userdata
        return not (given.bootcmd or given.packages or given.preruncmd or given.postruncmd)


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


def boot_script(boot: Boot) -> str:
    """POSIX sh, to run as root on a host without cloud-init. It holds the boot credential."""
    userdata = boot.userdata
    shells = {}
    if userdata.bootcmd:
        shells["bootcmd"] = bootcmd_shell(userdata)
    if userdata.packages:
        shells["packages"] = one_shell("packages", part("packages", installing(userdata.packages)))
    return _script(boot, shells, _finding_python(boot))


def runcmd_script(boot: Boot) -> str:
    """What is left to do once cloud-init has run `bootcmd_shell` and installed the packages."""
    shells = {"bootcmd": ""} if boot.userdata.bootcmd else {}  # only its log is left to read
    if boot.userdata.packages:
        shells["packages"] = one_shell("packages", part("packages", _CHECK_PACKAGES))
    return _script(boot, shells, "")


def bootcmd_shell(userdata: UserData) -> str:
    return one_shell("bootcmd", entries("bootcmd", userdata.bootcmd))


def _script(boot: Boot, earlier_shells: dict[str, str], finding_python: str) -> str:
    userdata = boot.userdata
    if boot.is_self_contained:
        return f"#!/bin/sh\n{_step(boot, 'boot', [], finding_python)}"
    runcmd = one_shell(
        "runcmd",
        entries("preruncmd", userdata.preruncmd),
        part("agent", f"{_STEP} between || exit"),
        entries("postruncmd", userdata.postruncmd),
    )
    step = _step(boot, '"$1"', [*earlier_shells, "runcmd"], finding_python)
    return (
        f"#!/bin/sh\n{FUNCTIONS}"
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
    tag = machine_tag(boot.machine)
    facts = {
        "conf": {
            "machine": boot.machine,
            "user": agent_user(boot.model_uuid, boot.machine),
            "password": boot.password,
            "addresses": boot.addresses,
            "ca_cert": boot.ca_cert,
        },
        "tag": tag,
        "server": SERVER_NAME,
        "report": ReportBoot.path(),
        "software": paths.AGENT_SOFTWARE,
        "service": _SERVICE.format(tag=tag, hold=_HOLD),
        "logs": logs,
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
