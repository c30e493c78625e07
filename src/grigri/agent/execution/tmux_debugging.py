"""The agent's half of Juju's own `debug-hooks` and `debug-code`: a hook runs in a tmux window.

That client starts a tmux session named after the unit, as root. It lists the hooks that it wants in
a file in /tmp, and locks a second one for as long as it runs. A hook fails once that lock is free,
so a client that dies blocks nothing.
"""

import fcntl
import os
import subprocess
from pathlib import Path

from grigri.domain.names import unit_tag

_FOLDER = Path("/tmp")
_WRAPPER = """
folder=$(mktemp -d) || exit
trap 'rm -rf "$folder"; [ -z "$pane" ] || tmux kill-pane -t "$pane" 2>/dev/null' EXIT
[ -z "$2" ] || export JUJU_DEBUG_AT=$2
export -p > "$folder/env"
pane=$(tmux new-window -P -F '#{pane_id}' -t "=$JUJU_UNIT_NAME:" -n "${JUJU_DISPATCH_PATH#*/}" \
    bash -c "$1" debug-hooks "$folder") || exit
until [ -s "$folder/status" ] || flock --shared --nonblock "$3" true; do
    tmux has-session -t "$pane" 2>/dev/null || break
    sleep 0.1
done
[ -s "$folder/status" ] || { echo "the debug-hooks session has ended" >&2; exit 1; }
exit "$(cat "$folder/status")"
"""
_WINDOW = """
terminal=$TERM
. "$1/env"
export TERM=$terminal
cd "$JUJU_CHARM_DIR" || exit
program=./$JUJU_DISPATCH_PATH
[ -e dispatch ] && program=./dispatch
if [ -z "$JUJU_DEBUG_AT" ]; then
    echo "You are in $JUJU_DISPATCH_PATH. Run it with $program, and end it with 'exit'."
    PS1="$JUJU_UNIT_NAME:$JUJU_DISPATCH_PATH % " bash --norc -i
elif [ -e "$program" ]; then
    "$program"
fi
echo $? > "$1/status"
"""


def tmux_wrapper(unit: str, name: str) -> list[str] | None:
    """The command that hands this hook or action to a session, if a live one wants it."""
    request = _FOLDER / f"juju-{unit_tag(unit)}-debug-hooks"
    lock = request.with_name(f"{request.name}-exit")
    if not (_is_own(request) and _is_own(lock) and _is_locked(lock) and _has_session(unit)):
        return None
    import yaml  # It would add to every agent's memory.

    wanted = yaml.safe_load(request.read_bytes()) or {}
    if name not in (wanted.get("hooks") or [name]):
        return None
    return ["bash", "-c", _WRAPPER, "debug-hooks", _WINDOW, wanted.get("debug-at", ""), str(lock)]


def _is_own(path: Path) -> bool:
    """Any user of the machine can make a file there."""
    try:
        return path.lstat().st_uid == os.geteuid()
    except FileNotFoundError:
        return False


def _is_locked(path: Path) -> bool:
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _has_session(unit: str) -> bool:
    try:
        done = subprocess.run(["tmux", "has-session", "-t", f"={unit}"], capture_output=True)
    except FileNotFoundError:
        return False
    return done.returncode == 0
