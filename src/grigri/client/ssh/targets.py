"""SSH targets: what it takes to run a command on one machine, given ssh's own arguments.

A target is either the system's ssh with the right settings, or an exec into a local machine, which
needs no sshd. Run as a program, this module takes the place of ssh under scp.
"""

import json
import os
import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from grigri.domain.errors import GrigriError, Unsupported
from grigri.domain.ssh_arguments import Options, joined, split_ssh
from grigri.hosting.openssh import not_installed

DEFAULT_USER = "ubuntu"
# These shape a connection, and a local machine is entered without one.
_IGNORED_OPTIONS = "46CFabceikmopqvxy"

# Its arguments are the user, --pty or nothing, and then -c with the command, if there is one.
# Where a user namespace has a single user, runuser cannot work and root is all that there is.
_LOG_IN = """
user=$1 pty=$2
shift 2
id -- "$user" >/dev/null || exit 255
read -r _ _ users < /proc/self/uid_map
[ "$users" = 1 ] || exec runuser --login $pty "$@" -- "$user"
[ "$user" = root ] || echo "WARNING this machine can run only root's commands" >&2
cd /root && exec env HOME=/root USER=root bash --login "$@"
"""
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True)
class SshTarget:
    enter: Sequence[str] = ()
    address: str = ""
    settings: Sequence[str] = ()  # for ssh, where the first value of a setting is the one used

    def command(self, user: str, options: Options, words: Sequence[str]) -> list[str]:
        user = user or dict(options).get("-l") or DEFAULT_USER
        if self.enter:
            return [*self.enter, *_log_in(user, options, words)]
        given = joined("ssh", options)
        return ["ssh", "-l", user, *given, *self.settings, "--", self.address, *words]


def _log_in(user: str, options: Options, words: Sequence[str]) -> list[str]:
    pty, script = False, _LOG_IN
    for flag, _ in options:
        if flag in ("-t", "-T"):
            pty = flag == "-t"
        elif flag == "-n":
            script = f"exec </dev/null{_LOG_IN}"
        elif flag != "-l" and flag[1] not in _IGNORED_OPTIONS:
            raise Unsupported(
                f"ssh's option {flag} needs a connection, and a local machine is entered directly",
                cure="leave it out",
            )
    environment = ["env", "-i", f"PATH={_PATH}", f"TERM={os.environ.get('TERM', 'dumb')}"]
    command = ["-c", " ".join(words)] if words else []
    return [*environment, "sh", "-c", script, "sh", user, "--pty" * pty, *command]


def exec_program(command: Sequence[str]) -> NoReturn:
    """Be that program from here on, so that its exit status and its signals are the caller's."""
    sys.stdout.flush()
    sys.stderr.flush()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        os.execvp(command[0], list(command))
    except FileNotFoundError:
        raise not_installed(command[0]) from None


def _run_as_ssh(ssh_targets: str, *arguments: str) -> None:
    options, (name, *words) = split_ssh(arguments)
    try:
        exec_program(SshTarget(**json.loads(ssh_targets)[name]).command("", options, words))
    except GrigriError as error:
        sys.exit(f"ERROR {error}")


if __name__ == "__main__":
    _run_as_ssh(*sys.argv[1:])
