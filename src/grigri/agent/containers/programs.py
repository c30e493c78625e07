"""Running the host's programs and installers. A failure is raised in the program's own words."""

import contextlib
import os
import re
import subprocess
from collections.abc import Iterator, Sequence

from grigri.domain.errors import GrigriError, Unavailable

DEFAULT_TIMEOUT, DOWNLOAD_TIMEOUT = 300, 3600  # seconds; what is slow downloads something

_APT = ("apt-get", "-qy", "-o", "DPkg::Lock::Timeout=600")
_ENVIRONMENT = {
    "PATH": "/snap/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
    "LC_ALL": "C",
    "DEBIAN_FRONTEND": "noninteractive",
}
_TRANSIENT = re.compile(
    r"dial (tcp|udp|unix)|unix[. ]socket|connection (refused|reset)|timeout|timed out|\bEOF\b"
    r"|deadline exceeded|is busy|is locked|shutting down|temporar|\b(429|50[0-4]) [A-Z]",
    re.IGNORECASE,
)


def run(
    command: Sequence[str],
    *,
    stdin: str = "",
    timeout: int = DEFAULT_TIMEOUT,
    keep: Sequence[int] = (),
) -> str:
    """Its standard output. Raises Unavailable where the same command may work later."""
    try:
        done = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | _ENVIRONMENT,
            timeout=timeout,
            pass_fds=keep,
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"{command[0]} did not end within {timeout} seconds") from None
    except OSError as error:
        raise GrigriError(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode == 0:
        return done.stdout
    said = " ".join(done.stderr.rpartition("Error: ")[2].split())[-1000:]
    kind = Unavailable if _TRANSIENT.search(said) else GrigriError
    raise kind(said or f"{command[0]} exited {done.returncode}")


def install_packages(*words: str) -> None:
    run([*_APT, "update"], timeout=DOWNLOAD_TIMEOUT)
    run([*_APT, "install", *words], timeout=DOWNLOAD_TIMEOUT)


@contextlib.contextmanager
def installing(what: str) -> Iterator[None]:
    """Stores and mirrors come and go, so any failure is worth another attempt."""
    try:
        yield
    except GrigriError as error:
        raise Unavailable(f"cannot install {what}: {error}") from None
