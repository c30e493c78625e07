"""The SSH key updater: syncs ubuntu's authorized_keys with the model, and reports host keys.

Only lines that bear the mark are ever changed. The file is read and written as its user, so that
a link in that home leads nowhere that the user could not go.
"""

import contextlib
import pwd
import subprocess
import threading
from pathlib import Path

from grigri.agent.layout import Layout
from grigri.agent.services import Services
from grigri.domain.errors import GrigriError
from grigri.domain.ssh_keys import parse_authorized_keys, parse_key, parse_keys, with_own_lines
from grigri.durable import write_durably
from grigri.file_locks import locked
from grigri.wire.ssh import ReportKeys

_USER = "ubuntu"
_SUDOERS = Path("/etc/sudoers.d/90-grigri-ubuntu")
_READ = "[ ! -e .ssh/authorized_keys ] || cat .ssh/authorized_keys"
_WRITE = """
umask 077
mkdir -p .ssh
file=$(readlink -f .ssh/authorized_keys)
cat > "$file.grigri"
sync "$file.grigri"
mv "$file.grigri" "$file"
"""


class AuthorizedKeys:
    def __init__(self, layout: Layout) -> None:
        # An agent under a root of its own has no part in the host's logins.
        self.is_managed = layout.agents.is_relative_to("/var/lib/juju")
        self.written: str | None = None
        self._lock = threading.Lock()
        self._boot_lock = layout.boot_lock  # A first boot adds the user.

    def write(self, wanted: str) -> str:
        """Returns why it could not, if so."""
        with self._lock, locked(self._boot_lock):
            try:
                if self.is_managed and wanted != self.written:
                    _write_keys(parse_authorized_keys(wanted))
                    self.written = wanted
            except (GrigriError, OSError) as error:
                return f"cannot give the {_USER} user the model's SSH keys: {error}"
        return ""


def sync_authorized_keys(services: Services, keys: AuthorizedKeys) -> None:
    reported = None
    while keys.is_managed:
        view = services.view
        failure = keys.write(view.model.config.get("authorized-keys") or "")
        host_keys = _host_key_files()
        if (found := (host_keys, keys.written, failure)) != reported:  # Each hook brings a view.
            admitted = tuple(key.sha256 for key in parse_keys(keys.written or ""))
            _send(services, ReportKeys(_parsed(host_keys), admitted, failure))
            reported = found
        services.wait(lambda seen=view: services.view is not seen)  # type: ignore[misc]


def _send(services: Services, report: ReportKeys) -> None:
    if report.failure:
        services.log("WARNING", report.failure)
    try:
        services.api.call(report)
    except GrigriError as error:
        services.log("WARNING", f"cannot report the machine's SSH keys: {error}")


def _host_key_files() -> list[bytes]:
    contents = []
    for path in sorted(Path("/etc/ssh").glob("ssh_host_*_key.pub")):
        with contextlib.suppress(OSError):
            contents.append(path.read_bytes())
    return contents


def _parsed(host_keys: list[bytes]) -> tuple[str, ...]:
    keys = []
    for content in host_keys:
        with contextlib.suppress(GrigriError, UnicodeError):
            keys.append(parse_key(content.decode()).bare)
    return tuple(keys)


def _write_keys(lines: list[str]) -> None:
    user = _user()
    if lines or Path(user.pw_dir, ".ssh/authorized_keys").exists():
        content = _run(["sh", "-ec", _READ], user)
        if (wanted := with_own_lines(content, lines)) != content:
            _run(["sh", "-ec", _WRITE], user, wanted)


def _user() -> pwd.struct_passwd:
    with contextlib.suppress(KeyError):
        return pwd.getpwnam(_USER)
    write_durably(_SUDOERS, f"{_USER} ALL=(ALL) NOPASSWD:ALL\n".encode(), 0o440)
    # sshd may take the default of "!" for an account that is locked.
    _run(["useradd", "--create-home", "--shell=/bin/bash", "--password=*", _USER])
    return pwd.getpwnam(_USER)


def _run(command: list[str], user: pwd.struct_passwd | None = None, feed: str = "") -> str:
    done = subprocess.run(
        command,
        input=feed.encode(errors="surrogateescape"),
        capture_output=True,
        cwd=user.pw_dir if user else "/",
        user=user.pw_uid if user else None,
        group=user.pw_gid if user else None,
        extra_groups=[] if user else None,
    )
    if done.returncode:
        raise GrigriError(done.stderr.decode(errors="replace").strip() or f"{command[0]} failed")
    return done.stdout.decode(errors="surrogateescape")
