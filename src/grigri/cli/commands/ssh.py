"""ssh and scp. Each ends as the program that it runs, and so has that program's exit status."""

import hashlib
import json
import os
import shlex
import sys
from pathlib import Path

from grigri.cli.command import MODEL, Arguments, Command
from grigri.client import Client
from grigri.client.ssh.access import find_ssh_target, ssh_folder
from grigri.client.ssh.targets import exec_program
from grigri.domain.errors import Misuse
from grigri.domain.flags import switch
from grigri.domain.ssh_arguments import joined, remote_path, split_scp, split_ssh, split_user
from grigri.durable import replacing

_UNCHECKED = switch("no-host-key-checks", "Accept any host key, which is not secure")
_LACKS = "container proxy remote"


@Command(
    "<target> [<ssh option or command>...]",
    MODEL,
    _UNCHECKED,
    switch("pty", "Use a pseudo-terminal (default: if the input is a terminal)", default=None),
    lacks=_LACKS,
    flags_end_at_word=True,
    completes={"target": "unit or machine"},
)
def ssh(args: Arguments) -> None:
    """Open a shell on a machine, or run a command there.

    The target is a machine, a unit or application/leader, after an optional user@; the default
    user is ubuntu. What follows the target is ssh's: its options, and then the command.

    Examples:
        grigri ssh 0
        grigri ssh web/leader sudo systemctl status nginx
        grigri ssh root@0/lxd/1 -i ~/.ssh/other_key uptime
    """
    user, target = split_user(args.words[0])
    options, words = split_ssh(args.words[1:])
    if os.isatty(0) if args.pty is None else args.pty:
        options = [("-t", ""), ("-t", ""), *options]
    with Client.for_model(args.model) as client:
        ssh_target = find_ssh_target(client, target, check_host_key=not args.no_host_key_checks)
    exec_program(ssh_target.command(user, options, words))


@Command(
    "<source> <destination> [<more>...]",
    MODEL,
    _UNCHECKED,
    switch("r", "Copy folders and all that is in them"),
    lacks=_LACKS,
)
def scp(args: Arguments) -> None:
    """Copy files to, from or between machines.

    A path on a machine is [user@]target:path, with a target as for ssh. Put -- before any other
    options for scp.

    Examples:
        grigri scp web/0:/var/log/syslog .
        grigri scp -r site web/leader:
        grigri scp -- -p -C notes.txt root@0:/root/
    """
    options, paths = split_scp(args.words)
    if len(paths) < 2:
        raise Misuse("no destination specified", cure="usage: grigri scp <source> <destination>")
    if any(flag == "-S" for flag, _ in options):
        raise Misuse("scp's option -S is grigri's own way to the machine", cure="leave it out")
    targets = {split_user(found[0])[1] for found in map(remote_path, paths) if found}
    with Client.for_model(args.model) as client:
        ssh_targets = {
            _alias(target): find_ssh_target(
                client, target, check_host_key=not args.no_host_key_checks
            )
            for target in sorted(targets)
        }
    own = ["-r"] * args.r
    if any(ssh_target.enter for ssh_target in ssh_targets.values()):
        own.append("-O")  # scp's newer protocol needs a part of sshd.
    os.environ["GRIGRI_TARGETS"] = json.dumps(
        {name: vars(ssh_target) for name, ssh_target in ssh_targets.items()}
    )
    own += ["-S", _transport(ssh_folder(client))]
    exec_program(["scp", *own, *joined("scp", options), "--", *map(_for_scp, paths)])


def _alias(target: str) -> str:
    """scp takes a host with a slash for a file."""
    return target.replace("/", "_")


def _for_scp(word: str) -> str:
    if found := remote_path(word):
        return f"{_alias(found[0])}:{found[1]}"
    return word


def _transport(folder: Path) -> str:
    """The program that scp runs in the place of ssh."""
    python = shlex.quote(sys.executable)
    script = f'#!/bin/sh\nexec {python} -P -m grigri.client.ssh.targets "$GRIGRI_TARGETS" "$@"\n'
    path = folder / f"transport-{hashlib.sha256(os.fsencode(script)).hexdigest()[:8]}"
    if not path.exists():
        with replacing(path, 0o700) as draft:
            draft.write(os.fsencode(script))
    return str(path)
