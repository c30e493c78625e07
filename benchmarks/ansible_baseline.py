"""Ansible, set up to be as fast as it can over SSH, on the machines of a local model.

It reads none of the user's settings, and logs in as the user that `exec` runs commands as.
"""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.support.cli import AS_ROOT, Grigri
from tests.support.ssh_host import new_key, set_up_user

_START_SSHD = """
usermod --password '*' ubuntu
install -d -m 700 -o ubuntu /home/ubuntu/.ssh
echo {key} | install -m 600 -o ubuntu /dev/stdin /home/ubuntu/.ssh/authorized_keys
rm -f /etc/ssh/ssh_host_*
ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
printf '%s\\n' 'PasswordAuthentication no' 'KbdInteractiveAuthentication no' \\
    'HostKey /etc/ssh/ssh_host_ed25519_key' > /etc/ssh/sshd_config
systemctl start ssh && cat /etc/ssh/ssh_host_ed25519_key.pub
"""

_SETTINGS = """\
[defaults]
home = {folder}
inventory = {folder}/inventory
forks = 20
remote_user = ubuntu
interpreter_python = /usr/bin/python3
[ssh_connection]
pipelining = true
ssh_executable = {folder}/bin/ssh
control_path_dir = {folder}/masters
"""


@contextmanager
def ansible_on(grigri: Grigri, folder: Path) -> Iterator[Callable[[str], str]]:
    """Yields a function that runs a command on every machine, and returns what was printed."""
    set_up_user(folder)
    host_keys = _start_sshd(grigri, new_key(folder / "id"))
    (folder / "known_hosts").write_text("".join(map(" ".join, host_keys.items())))
    (folder / "inventory").write_text("\n".join(host_keys))
    (folder / "ansible.cfg").write_text(_SETTINGS.format(folder=folder))
    env = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    env |= {"ANSIBLE_CONFIG": str(folder / "ansible.cfg"), "LC_ALL": "C.UTF-8"}

    def run(command: str) -> str:
        words = [Path(sys.executable).with_name("ansible"), "all", "-m", "command", "-a", command]
        done = subprocess.run(words, env=env, input="", capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    try:
        yield run
    finally:
        for master in folder.glob("masters/*"):
            subprocess.run([folder / "bin/ssh", "-q", "-S", master, "-O", "exit", "unused"])


def _start_sshd(grigri: Grigri, key: str) -> dict[str, str]:
    """Each machine's host key, by its address."""
    tasks = grigri.json("exec", "--all", AS_ROOT + _START_SSHD.format(key=shlex.quote(key)))
    return {
        machine["ip-addresses"][0]: tasks[name]["results"]["stdout"]
        for name, machine in grigri.status()["machines"].items()
    }
