"""The machine's end of `crashdump`: sends its journal, its logs and its units' state.

It sends only text, since nothing else can be redacted, and never the agent's own passwords.
"""

import glob
import hmac
import json
import os
import stat
import subprocess
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from grigri.agent.layout import Layout
from grigri.agent.unit.journal import Journal
from grigri.domain.errors import GrigriError
from grigri.domain.passwords import challenge_proof, hash_token
from grigri.domain.redaction import REDACTED
from grigri.wire.codec import decode, encode
from grigri.wire.crashdump import DATA, FILE, MAX_FILES, NOTE, Collection
from grigri.wire.tunnel import Tunnel

_Reader = Callable[[int], bytes]  # gives at most that many bytes, from the end

_PIECE = 1 << 16
_JOURNAL = ("journalctl", "--no-pager", "--quiet", "--output=short-iso", "--lines=50000")
_REPORTS = {"psaux": ("ps", "auxww"), "listening": ("ss", "-taupnl")}
# The journal is sent as text, and units' state without their uncommitted writes.
_NEVER = ("var/log/journal", "var/lib/juju/agents/machine-*", "var/lib/juju/*/journal.json")


def send_crashdump(tunnel: Tunnel, layout: Layout, password: str) -> None:
    challenge = os.urandom(16).hex()
    tunnel.send(challenge.encode())
    proof = challenge_proof(hash_token(password), challenge)
    if hmac.compare_digest(tunnel.receive(), proof.encode()):
        for message in messages(layout, decode(Collection, json.loads(tunnel.receive()))):
            tunnel.send(message)
        tunnel.send(b"")
    tunnel.hang_up()


def messages(layout: Layout, wanted: Collection) -> Iterator[bytes]:
    room, password = wanted.total_bytes, layout.password.read_bytes()
    for number, (name, read) in enumerate(_sources(layout, wanted)):
        if room <= 0 or number == MAX_FILES:
            yield _note(name, "left out with all later files, as the machine is at its limit")
            return
        most = min(room, wanted.file_bytes)
        try:
            content = read(most + 1)
        except (OSError, GrigriError) as error:
            yield _note(name, f"left out: {error}")
            continue
        if b"\0" in content[:4096]:
            yield _note(name, "left out, as it is not text")
            continue
        if len(content) > most:
            room -= most
            content = content.partition(b"\n")[2]  # Half a secret would not be recognized.
            yield _note(name, f"cut to its last {len(content)} bytes")
        else:
            room -= len(content)
        content = content.replace(password, REDACTED.encode())
        yield FILE + os.fsencode(name)
        yield from (DATA + content[at : at + _PIECE] for at in range(0, len(content), _PIECE))


def _note(name: str, text: str) -> bytes:
    return NOTE + os.fsencode(f"{name}: {text}")


def _sources(layout: Layout, wanted: Collection) -> Iterator[tuple[str, _Reader]]:
    """The most useful first, as the limit may leave out the last."""
    for path in layout.unit_journals() if wanted.state else ():
        name = str(path.relative_to(layout.root))
        if not _matches(name, wanted.excluded):
            yield name, partial(_unit_state, path)
    commands = {
        "journalctl/all.log": _JOURNAL,
        **{f"journalctl/{each}.log": (*_JOURNAL, f"--unit={each}") for each in wanted.services},
        **{f"{each}.txt": _REPORTS[each] for each in wanted.reports},
    }
    for name, command in commands.items():
        if not _matches(name, wanted.excluded):
            yield name, partial(_output, command)
    seen = set()
    for pattern in ("var/log/juju", *wanted.paths, "var/log"):
        # Path.glob would raise for a pattern like a**b.
        for top in sorted(glob.glob(pattern.strip("/") or ".", root_dir=layout.root)):  # noqa: PTH207
            for name in _files(layout.root, os.path.normpath(top), (*_NEVER, *wanted.excluded)):
                if name not in seen:
                    seen.add(name)
                    yield name, partial(_end_of, layout.root / name)


def _files(root: Path, name: str, excluded: tuple[str, ...]) -> Iterator[str]:
    """It follows no link. Those of /proc, which may never end, have no size."""
    try:
        if _matches(name, excluded):
            return
        found = (root / name).lstat()
        inside = sorted((root / name).iterdir()) if stat.S_ISDIR(found.st_mode) else []
    except OSError:  # It has just gone.
        return
    if stat.S_ISREG(found.st_mode) and found.st_size:
        yield name
    for each in inside:
        yield from _files(root, os.path.normpath(f"{name}/{each.name}"), excluded)


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    """As with tar, a pattern may match any run of a path's parts."""
    return any(fnmatch(f"/{name}/", f"*/{each.strip('/')}/*") for each in patterns)


def _unit_state(path: Path, most: int) -> bytes:
    record = replace(Journal(path).record, unsent=None)
    return json.dumps(json.loads(encode(record)), indent=1).encode()[-most:]


def _end_of(path: Path, most: int) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - most))
        return file.read(most)


def _output(command: tuple[str, ...], most: int) -> bytes:
    """Through no file, as the disk may be full."""
    pieces: deque[bytes] = deque(maxlen=most // _PIECE + 2)
    with subprocess.Popen(
        ("timeout", "20", *command), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        assert process.stdout
        pieces.extend(iter(partial(process.stdout.read, _PIECE), b""))
    return b"".join(pieces)[-most:]
