"""An sshd on demand, for clients that have no other way into a local machine.

It ignores the machine's sshd_config, which may be the host's, and admits only `ubuntu`, by key. It
lasts until the machine reboots, or until the machine's own ssh.service starts.
"""

import subprocess
from collections.abc import Sequence

from grigri.domain.errors import Unavailable, Unsupported
from grigri.domain.ssh_keys import parse_key

_SECONDS = 60
_START = """
[ -x /usr/sbin/sshd ] || { echo "it has no /usr/sbin/sshd" >&2; exit 1; }
exec 9>/run/grigri-sshd.lock
flock 9
if ! systemctl is-active --quiet ssh.service ssh.socket grigri-sshd.service; then
    ssh-keygen -A >/dev/null
    mkdir -p /run/sshd
    systemd-run --quiet --collect --unit=grigri-sshd --service-type=notify -p KillMode=process \\
        -p 'Conflicts=ssh.service ssh.socket' -p 'Before=ssh.service' \\
        /usr/sbin/sshd -D -f /dev/null -o AllowUsers=ubuntu -o AuthenticationMethods=publickey \\
        -o UsePAM=yes -o PrintMotd=no -o 'Subsystem=sftp internal-sftp'
fi
cat /etc/ssh/ssh_host_*_key.pub
"""


def start_sshd(enter: Sequence[str]) -> tuple[str, ...]:
    """Returns the host keys, once an sshd listens. `enter` runs a command in the machine."""
    try:
        done = subprocess.run(
            [*enter, "sh", "-ec", _START],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"the machine did not start an sshd within {_SECONDS} seconds") from None
    if done.returncode:
        raise Unsupported(
            f"the machine cannot start an sshd: {done.stderr.strip()[-200:]}",
            cure="use 'grigri ssh', or install openssh-server there with 'juju exec'",
        )
    return tuple(parse_key(line).bare for line in done.stdout.splitlines())
