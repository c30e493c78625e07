"""debug-hooks and debug-code: a unit's hooks, at a terminal. The agent has the other half."""

import os
import shlex

from grigri.cli.command import MODEL, Arguments, Command
from grigri.client import Client
from grigri.client.ssh.access import find_ssh_target
from grigri.client.ssh.targets import exec_program
from grigri.domain.errors import Misuse
from grigri.domain.flags import Flag, switch
from grigri.domain.names import unit_tag
from grigri.domain.tasks import DEBUG_FOLDER
from grigri.wire.tasks import FindDebugTarget

# Its arguments are the debug folder, JUJU_DEBUG_AT (empty for a shell) and the names that are
# wanted. It lives only as long as its terminal, and what it starts does not inherit its lock.
_SESSION = r"""
set +m
trap exit HUP INT
folder=$1 at=$2
shift 2
mkdir -p -m 700 "$folder" && cd "$folder" && exec 9>> session || exit
flock --wait 2 9 || { echo "ERROR this unit is already being debugged" >&2; exit 1; }
rm -f ./*.env ./*.status
echo "$*" > wanted
echo "Waiting for ${*:-any hook or action}. Press Ctrl-C to stop."
while [ -t 0 ]; do
    for request in *.env; do
        [ -e "$request" ] && environment=$(cat "$request") && rm "$request" || continue
        trap : INT  # Ctrl-C is now the debugger's.
        (
            terminal=$TERM
            eval "$environment"
            cd "$JUJU_CHARM_DIR" || exit
            program=./$JUJU_DISPATCH_PATH
            [ -e dispatch ] && program=./dispatch
            if [ -n "$at" ]; then
                [ -e "$program" ] || exit 0
                echo "Running $JUJU_DISPATCH_PATH."
                TERM=$terminal JUJU_DEBUG_AT=$at exec "$program"
            fi
            echo "You are in $JUJU_DISPATCH_PATH. Run it with $program, and end it with 'exit'."
            TERM=$terminal PS1="$JUJU_UNIT_NAME:$JUJU_DISPATCH_PATH % " exec bash --norc -i
        ) 9>&-
        status=$?
        trap exit INT
        [ -t 0 ] || exit
        echo $status > "${request%.env}.status"
        echo "That ended with status $status. Waiting for the next; press Ctrl-C to stop."
    done
    sleep 0.1 9>&-
done
"""

_USAGE = "<unit> [<hook or action>...]"
_FLAGS = (MODEL, switch("no-host-key-checks", "Accept any host key, which is not secure"))
_LACKS = "container proxy pty remote"


@Command(_USAGE, *_FLAGS, lacks=_LACKS, alias="debug-hook")
def debug_hooks(args: Arguments) -> None:
    """Get a shell in the place of a unit's next hooks and actions.

    The shell has the hook's environment and tools, and its exit status is the hook's. With no
    names, every hook and action stops.

    Examples:
        grigri debug-hooks web/0
        grigri debug-hooks db/leader config-changed backup
    """
    _debug(args, "debug-hooks", at="")


@Command(
    _USAGE,
    *_FLAGS,
    Flag("at", "Where to stop: all (the default), hook, or names with commas", default="all"),
    lacks=_LACKS,
)
def debug_code(args: Arguments) -> None:
    """Run a unit's next hooks and actions at this terminal, in the charm's debugger.

    Each runs with JUJU_DEBUG_AT set to --at. An ops charm then starts pdb: with hook, in each
    observer; with a name, at each framework.breakpoint("NAME"); with all, at both.

    Examples:
        grigri debug-code web/0
        grigri debug-code --at hook db/leader config-changed backup
    """
    _debug(args, "debug-code", at=args.at)


def _debug(args: Arguments, command: str, at: str) -> None:
    target, *names = args.words
    with Client.for_model(args.model) as client:
        unit = client.call(FindDebugTarget(target, tuple(names)))
        if not os.isatty(0):
            raise Misuse(f"{command} needs a terminal", cure="use 'grigri exec' in scripts")
        ssh_target = find_ssh_target(client, unit, check_host_key=not args.no_host_key_checks)
    folder = f"/var/lib/juju/agents/{unit_tag(unit)}/{DEBUG_FOLDER}"
    # With -i the shell takes the terminal, so that each hook's shell can give it back.
    session = ["bash", "--norc", "-ic", _SESSION, command, folder, at, *names]
    if ssh_target.enter:  # as root, and with no login between, which would hide a hang-up
        exec_program([*ssh_target.enter, *session])
    exec_program(
        ssh_target.command("", [("-t", ""), ("-t", "")], ["exec sudo", shlex.join(session)])
    )
