"""Manual provisioning: inspects a host with the user's login, and registers it."""

import contextlib
import tempfile
from pathlib import Path

from grigri.client.api import Client
from grigri.client.ssh.login import Host, new_key_pair
from grigri.domain.bases import Runtime, juju_arch, parse_base
from grigri.domain.errors import Conflict, GrigriError, Unsupported
from grigri.domain.runtime import check_agent_can_run
from grigri.domain.ssh_keys import parse_key
from grigri.hosting.manual_hosts import CLEANER, authorize_for_a_day, revoke_key
from grigri.hosting.openssh import read_facts
from grigri.wire.manual_hosts import HostFacts, IntroduceHost

_INSPECT = r"""
PATH=/usr/bin:/bin:/usr/sbin:$PATH
echo "user=${SUDO_USER:-root}"
[ ! -d /run/systemd/system ] || echo systemd=yes
[ ! -e /var/lib/juju/agents ] && [ ! -L /var/lib/grigri-claim ] || echo machine=yes
python3 -c 'import sys; print("python=%d.%d" % sys.version_info[:2])' 2>/dev/null
(. /etc/os-release; echo "base=${ID:-linux}@${VERSION_ID:-rolling}")
echo "arch=$(uname -m)"
echo "cores=$(nproc)"
echo "mem=$(($(getconf _PHYS_PAGES) * $(getconf PAGESIZE) / 1048576))M"
for key in $(sshd -T 2>/dev/null | sed -n 's/^hostkey //p') /etc/ssh/ssh_host_*_key; do
    public=$(ssh-keygen -y -f "$key" 2>/dev/null) && echo "key=$public"
done
true
"""


def inspect_host(host: Host) -> HostFacts:
    """Refuse a host that cannot become a machine. Nothing on it is changed."""
    facts = read_facts(host.run(_INSPECT, root=True))
    if "machine" in facts:
        raise Conflict(
            "it is a machine already",
            cure=f"remove that machine or, if its model is gone, run 'sudo {CLEANER}' there",
        )
    if "systemd" not in facts:
        raise Unsupported("it does not run systemd", cure="use a host that does")
    if "python" not in facts:
        raise Unsupported("it has no python3", cure="install that there")
    if "key" not in facts:
        raise Unsupported("its sshd has no host key in a file", cure="run 'ssh-keygen -A' there")
    one = {name: values[-1] for name, values in facts.items()}
    hardware = {"arch": juju_arch(one["arch"]), "cores": one["cores"], "mem": one["mem"]}
    check_agent_can_run(Runtime(parse_base(one["base"]), one["python"], hardware["arch"]))
    host_keys = tuple(dict.fromkeys(parse_key(line).bare for line in facts["key"]))
    return HostFacts(one["user"], *host.address(), host_keys, one["base"], one["python"], hardware)


def register_host(client: Client, directive: str, host: Host, facts: HostFacts) -> None:
    """Let a new key in, and give it to the controller."""
    with tempfile.TemporaryDirectory() as folder:
        new_key_pair(f"{folder}/key", "")
        private = Path(folder, "key").read_text()
        public = parse_key(Path(folder, "key.pub").read_text()).bare
    host.run(authorize_for_a_day(public))
    try:
        client.call(IntroduceHost(directive, facts, public, private))
    except GrigriError:
        with contextlib.suppress(GrigriError):  # then it expires
            host.run(revoke_key(public))
        raise
