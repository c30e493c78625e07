"""The agent's half of `debug-hooks` and `debug-code`: a script stands in for the charm's program.

A session locks the file `session` in the unit's debug folder, and lists the hooks that it wants in
`wanted`. The wrapper leaves its environment in PID.env, and exits with the status in PID.status. It
fails as soon as the lock is free, so a session that dies blocks nothing.
"""

import fcntl
from pathlib import Path

from grigri.domain.tasks import DEBUG_FOLDER

_WRAPPER = """
me=$1/$$
export -p > "$me.new" && mv "$me.new" "$me.env" || exit
trap 'rm -f "$me.env" "$me.status"' EXIT
until [ -s "$me.status" ]; do
    if flock --shared --nonblock "$1/session" true && [ ! -s "$me.status" ]; then
        echo "the debug-hooks session has ended" >&2
        exit 1
    fi
    sleep 0.1
done
exit "$(cat "$me.status")"
"""


def debug_wrapper(unit_home: Path, name: str) -> list[str] | None:
    """The command that hands this hook or action to a session, if a live one wants it."""
    folder = unit_home / DEBUG_FOLDER
    try:
        wanted = (folder / "wanted").read_text().split()
        with (folder / "session").open() as session:
            fcntl.flock(session, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        if name in wanted or not wanted:
            return ["bash", "-c", _WRAPPER, "debug-hooks", str(folder)]
    except FileNotFoundError:
        pass
    return None
