"""What makes a copy of a root filesystem a machine of its own, before it first boots."""

import os
import uuid
from collections.abc import Iterable
from pathlib import Path

from grigri.clouds.local.layers import Layer
from grigri.clouds.local.network.network import DOMAIN
from grigri.clouds.local.roots import os_release, within
from grigri.domain.userdata import LOGIN_GROUPS

UNITS = "etc/systemd/system"
_BOOT = "var/lib/grigri-boot"

# Never hidden, even as somebody's home or data folder.
NEEDED_FOLDERS = (
    *("/", "/etc", "/opt", "/var", "/var/lib"),
    *("/usr", "/usr/bin", "/usr/lib", "/usr/local", "/usr/sbin"),
)
_HOMES = {"home": 0o755, "root": 0o700}
_FRESH_FOLDERS = {
    **dict.fromkeys(("dev", "media", "mnt", "proc", "run", "sys", UNITS), 0o755),
    "tmp": 0o1777,
    "var/tmp": 0o1777,
}
# What would start the host's services, configure its devices or pass for the machine's past.
_HOST_ONLY = (
    *(f"etc/rc{level}.d" for level in "S0123456"),
    "etc/netplan",
    "var/lib/juju",
    "var/log/journal",
    "var/log/juju",
    "var/spool/cron/crontabs",
)
_REMOVED = ("usr/sbin/policy-rc.d", "etc/crypttab", "etc/rc.local", "var/lib/dbus/machine-id")
# Charms write files for these, and count on them to be running.
_EXPECTED_UNITS = ("cron.service", "logrotate.timer", "rsyslog.service", "syslog.service")

# These need hardware or a console, or would only slow the boot.
_MASKED = (
    "dev-hugepages.mount",
    "getty.target",
    "ldconfig.service",
    "modprobe@.service",
    "sys-fs-fuse-connections.mount",
    "sys-kernel-config.mount",
    "sys-kernel-debug.mount",
    "sys-kernel-tracing.mount",
    "systemd-firstboot.service",
    "systemd-hwdb-update.service",
    "systemd-journal-catalog-update.service",
    "systemd-journald-audit.socket",
    "systemd-modules-load.service",
)
_MASKED_GENERATORS = (
    *("cryptsetup", "getty", "gpt-auto", "hibernate-resume", "integritysetup", "veritysetup"),
    *("debug", "run", "system-update"),
)

_FIRST_BOOT_UNIT = f"""\
[Unit]
Description={{description}}
ConditionPathExists=/{_BOOT}/script
DefaultDependencies=no
{{order}}
Conflicts=shutdown.target
Before=shutdown.target

[Service]
Type=oneshot
RemainAfterExit=yes
Environment=HOME=/root
ExecStart=/bin/sh /{_BOOT}/{{program}}
StandardOutput=append:/var/log/grigri-boot.log
"""

_ADD_USER = f"""\
groups=$(sed -nE 's/^({"|".join(LOGIN_GROUPS)}):.*/\\1/p' /etc/group | paste -sd,)
id ubuntu >/dev/null 2>&1 || useradd --user-group --groups "$groups" --shell /bin/bash ubuntu
if [ ! -d /home/ubuntu ]; then
    cp -RT /etc/skel /home/ubuntu || mkdir /home/ubuntu
    chown -R ubuntu: /home/ubuntu 2>/dev/null || true
fi
"""

_BOOT_RUNNER = f"""\
/bin/sh /{_BOOT}/script
status=$?
rm /{_BOOT}/script
exit $status
"""


def reset_state(layer: Layer, private: Iterable[Path]) -> None:
    """Leave out temporary files and enabled services; of a host, also homes and private folders."""
    hidden, fresh = list(_HOST_ONLY), dict(_FRESH_FOLDERS)
    if not layer.lower.is_image:
        hidden += [str(folder.relative_to("/")) for folder in private]
        fresh |= _HOMES
    for path in hidden:
        covered = any(map(Path(path).is_relative_to, fresh))
        if not covered and os.access(layer.lower.root / path, os.F_OK):
            layer.empty(path)
    for path, mode in fresh.items():
        layer.empty(path, mode)
    for path in _REMOVED:
        layer.remove(path)
    layer.write("etc/fstab", "")
    layer.write("etc/cloud/cloud-init.disabled", "")
    layer.link("etc/systemd/system-generators/cloud-init-generator", "/dev/null")
    if layer.lower.is_image:  # a host's would run its own jobs, and send logs under its own name
        keep_units(layer, *_EXPECTED_UNITS)


def keep_units(layer: Layer, *patterns: str) -> None:
    """Leave these units as the root under the machine has defined and enabled them."""
    units = within(layer.lower.root, UNITS)
    for unit in (*units.glob("*"), *units.glob("*.wants/*")):
        if any(map(unit.match, patterns)):
            place = f"{UNITS}/{unit.relative_to(units)}"
            if unit.is_symlink():
                layer.link(place, str(unit.readlink()))
            elif unit.is_file():
                layer.write(place, unit.read_text(encoding="utf-8", errors="replace"))


def name_machine(layer: Layer, hostname: str, address: str, resolver: str) -> None:
    layer.write("etc/hostname", f"{hostname}\n")
    layer.write("etc/machine-id", f"{uuid.uuid4().hex}\n", 0o444)
    loopback = "127.0.0.1 localhost\n::1 ip6-localhost ip6-loopback\n"
    layer.write("etc/hosts", f"{loopback}{address} {hostname}.{DOMAIN} {hostname}\n")
    layer.write("etc/resolv.conf", f"nameserver {resolver}\nsearch {DOMAIN}\n")
    # For a charm that starts systemd-resolved, which learns nothing from a network manager here.
    resolved = f"[Resolve]\nDNS={resolver}\nDomains={DOMAIN}\n"
    layer.write("etc/systemd/resolved.conf.d/grigri.conf", resolved)
    if not within(layer.lower.root, "etc/lsb-release").exists():
        layer.write("etc/lsb-release", _lsb_release(os_release(layer.lower.root)))


def _lsb_release(release: dict[str, str]) -> str:
    return (
        f"DISTRIB_ID={release.get('ID', 'linux').capitalize()}\n"
        f"DISTRIB_RELEASE={release.get('VERSION_ID', '')}\n"
        f"DISTRIB_CODENAME={release.get('VERSION_CODENAME', '')}\n"
        f'DISTRIB_DESCRIPTION="{release.get("PRETTY_NAME", "Linux")}"\n'
    )


def arrange_boot(layer: Layer, script: str, *, early: bool) -> None:
    """Have systemd add the `ubuntu` user and run the boot script, until that has once ended.

    An `early` script runs while the system starts. No target waits for the script, so it may
    start services, and those wait for the system and the user as they always do.
    """
    for name in _MASKED_GENERATORS:
        layer.link(f"etc/systemd/system-generators/systemd-{name}-generator", "/dev/null")
    for unit in _MASKED:
        layer.link(f"{UNITS}/{unit}", "/dev/null")
    # D-Bus starts it for whoever needs it, such as `reboot` and `su`.
    layer.link(f"{UNITS}/multi-user.target.wants/systemd-logind.service", "/dev/null")
    layer.link(f"{UNITS}/default.target", "/lib/systemd/system/multi-user.target")
    _at_first_boot(layer, "user", "The login of a grigri machine", "Before=basic.target", _ADD_USER)
    order = "" if early else "After=basic.target"
    _at_first_boot(layer, "boot", "First boot of a grigri machine", order, _BOOT_RUNNER)
    layer.write("etc/sudoers.d/90-grigri", "ubuntu ALL=(ALL) NOPASSWD:ALL\n", 0o440)
    layer.write("var/log/grigri-boot.log", "", 0o600)
    layer.write(f"{_BOOT}/script", script, 0o600)


def _at_first_boot(layer: Layer, name: str, description: str, order: str, program: str) -> None:
    unit = f"grigri-{name}.service"
    text = _FIRST_BOOT_UNIT.format(description=description, order=order, program=name)
    layer.write(f"{_BOOT}/{name}", program)
    layer.write(f"{UNITS}/{unit}", text)
    layer.link(f"{UNITS}/multi-user.target.wants/{unit}", f"../{unit}")


def manage_with_one_user(layer: Layer) -> None:
    """Keep the system's own programs from changing to users that cannot exist."""
    layer.write("etc/apt/apt.conf.d/90grigri", 'APT::Sandbox::User "root";\n')
    for unit in ("dbus.service", "dbus.socket", "rsyslog.service"):
        layer.link(f"{UNITS}/{unit}", "/dev/null")
