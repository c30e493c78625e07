"""The scripts that run on a manual host, as root. Each is safe to repeat.

The claim, one link that names an owner and a launch token, is what makes the host an instance.
It is made before all else and removed after all else, and no script touches another's host.
"""

from shlex import quote

from grigri.domain.lxd_config import TOKEN_KEY
from grigri.domain.managed_files import HEADER, managed_files
from grigri.domain.ssh_keys import MARK
from grigri.domain.status import FINISHED_MARK
from grigri.domain.storage import BOOT_SERVICE, FSTAB_MARK
from grigri.hosting.manual_hosts import CLEANER, revoke_key

_CLAIM = "/var/lib/grigri-claim"
_STATE = "/var/lib/juju/manual"
_KEPT = "/var/lib/grigri-storage"
_BOOT_LOG = "/var/log/grigri-boot.log"
_BOOT_UNIT = "grigri-first-boot.service"
_MANAGED_FILES = " ".join(f"/{path}" for path in managed_files({}))
_ALONE = "set -e; exec 9>/run/grigri-manual.lock; flock 9"

DESCRIBE = f"""
echo "claim=$(readlink {_CLAIM})"
[ ! -e {_STATE}/launched ] || echo launched=yes
"""

# The agent's service spares what hooks have left running, so that is killed by its group.
_CLEANER_TEXT = rf"""#!/bin/sh
# Removes grigri's agent, containers, mounts, files and its model's SSH keys from this host.
# The content of storage that nobody has destroyed moves to {_KEPT}.
set -e
PATH=$PATH:/snap/bin
cd /etc/systemd/system
for unit in {_BOOT_UNIT} {BOOT_SERVICE} jujud-machine-*.service; do
    systemctl stop "$unit" 2>/dev/null || true
    systemctl kill --signal=KILL "$unit" 2>/dev/null || true
    systemctl reset-failed "$unit" 2>/dev/null || true
done
for entry in /var/lib/juju/agents/machine-*/containers/*; do
    [ -f "$entry" ] && command -v lxc >/dev/null || continue
    names=$(lxc --force-local list --format csv --columns n "{TOKEN_KEY}=${{entry##*/}}")
    [ -z "$names" ] || lxc --force-local delete --force $names
done
rm -f /var/lib/juju/agents/machine-*/kvm/guests/*/monitor.in  # so that no guest is waited for
for unit in grigri-kvm-*; do
    [ -f "$unit" ] || continue
    systemctl disable --quiet --now "$unit"
    rm "$unit"
done
rm -f jujud-machine-*.service multi-user.target.wants/jujud-machine-*.service
for file in jujud-machine-*.service.d/grigri-clean.conf; do
    [ ! -f "$file" ] || {{ rm "$file"; rmdir --ignore-fail-on-non-empty "${{file%/*}}"; }}
done
rm -f {BOOT_SERVICE} sysinit.target.wants/{BOOT_SERVICE}
(
    findmnt --fstab -lno TARGET -O {FSTAB_MARK} || true
    findmnt -lno TARGET | grep -E '^/var/lib/juju/(filesystems|storage)/'
) | sort -r | while read -r point; do
    ! mountpoint -q "$point" || umount --lazy "$point"
done
! grep -qs ',{FSTAB_MARK} ' /etc/fstab || sed -i --follow-symlinks '/,{FSTAB_MARK} /d' /etc/fstab
systemctl daemon-reload
keys=$(getent passwd ubuntu | cut -d: -f6)/.ssh/authorized_keys
if grep -qs ' {MARK}' "$keys"; then
    runuser -u ubuntu -- sed -Ei --follow-symlinks '/^[^#].* AAAA[^ ]+ {MARK}/d' "$keys"
fi
rm -f /usr/bin/juju-exec /etc/sudoers.d/90-grigri-ubuntu /var/log/grigri-*.log
grep -slxF {quote(HEADER.strip())} {_MANAGED_FILES} | xargs rm -f
kept=
for content in /var/lib/juju/filesystems/*; do
    [ ! -L "$content" ] && [ -n "$(ls -A "$content" 2>/dev/null)" ] || continue
    if [ -z "$kept" ]; then
        mkdir -p {_KEPT}
        kept=$(mktemp -d "{_KEPT}/$(date +%F)-XXXX")
    fi
    [ -d "$content" ] || losetup -nO NAME -j "$content" | xargs -r losetup --detach || true
    mv "$content" "$kept"
done
rm -rf --one-file-system /var/lib/juju /var/log/juju
rm -f {_CLAIM} {CLEANER}
"""

_BOOT = f"""\
touch {_STATE}/launched
sh {_STATE}/boot >{_BOOT_LOG} 2>&1
rm {_STATE}/boot
"""

# The agent exits with 3 once the controller has no such machine, which may also follow a restore.
# So a host that still has a unit or a container is left for its owner to clean.
_ON_STOP = f"""\
[ "$EXIT_STATUS" = 3 ] || exit 0
for held in /var/lib/juju/agents/unit-* /var/lib/juju/agents/machine-*/containers/* \\
    /etc/systemd/system/grigri-kvm-*; do
    [ ! -e "$held" ] || [ -e "$held/{FINISHED_MARK}" ] || exit 0
done
exec systemd-run --quiet --collect --no-block {CLEANER}
"""


def claim(name: str, user: str, public_key: str) -> str:
    """It leaves a cleaner that works with no controller, and so takes that one's key out too."""
    revoking = f"runuser -u {quote(user)} -- sh -c {quote(revoke_key(public_key))}\n"
    return _claim(name, _CLEANER_TEXT + revoking)


def provisioning(token: str, tag: str, boot_script: str) -> str:
    """For a client to run. No controller can clean this host, so it cleans itself."""
    drop_in = f"/etc/systemd/system/jujud-{tag}.service.d"
    return f"""
{_claim(token, _CLEANER_TEXT)}
exec 9>&-
umask 022
mkdir -p {_STATE} {drop_in}
printf %s {quote(_ON_STOP)} > {_STATE}/on-stop
printf '%s\\n' '[Service]' 'ExecStopPost=/bin/sh {_STATE}/on-stop' > {drop_in}/grigri-clean.conf
(umask 077; printf %s {quote(boot_script)} > {_STATE}/boot; : > {_BOOT_LOG})
if ! HOME=/root sh {_STATE}/boot </dev/null >{_BOOT_LOG} 2>&1; then
    tail -n 5 {_BOOT_LOG} >&2
    {CLEANER}
    exit 1
fi
rm {_STATE}/boot
"""


def _claim(name: str, cleaner: str) -> str:
    return f"""
{_ALONE}
if [ "$(readlink {_CLAIM})" != {quote(name)} ]; then
    if [ -e /var/lib/juju/agents ] || ! ln -sT {quote(name)} {_CLAIM}; then
        echo "the host is a machine already; remove that, or run 'sudo {CLEANER}' there" >&2
        exit 1
    fi
fi
mkdir -p "$(dirname {CLEANER})"
printf %s {quote(cleaner)} > {CLEANER}
chmod 755 {CLEANER}
"""


def boot(boot_script: str) -> str:
    """Hand the boot to systemd, so that it outlasts this login and the controller."""
    return f"""
{_ALONE}
if [ ! -e {_STATE}/launched ] && ! systemctl is-active --quiet {_BOOT_UNIT}; then
    umask 022
    mkdir -p {_STATE}
    umask 077
    : > {_BOOT_LOG}
    printf %s {quote(boot_script)} > {_STATE}/boot
    systemd-run --quiet --collect --unit={_BOOT_UNIT} --property=KillMode=process \\
        --setenv=HOME=/root sh -c {quote(_BOOT)}
fi
touch {_STATE}/launched
"""


def clean(claim_start: str) -> str:
    return f"""
{_ALONE}
case "$(readlink {_CLAIM})" in {quote(claim_start)}*)
{_CLEANER_TEXT}
esac
"""
