"""The hook tool client (`jujuc`), to which every tool's name links, and its wire protocol.

It is Perl without modules, which starts in a third of Python's time; a machine without Perl
gets the same in Python. It sends a frame of NUL-separated context, folder and argv. The agent
may answer "stdin" to get a frame of that, and ends with "exit CODE" and frames of stdout and
stderr. A frame is a length on a line, then that many bytes.
"""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterable
from io import BufferedIOBase
from pathlib import Path

from grigri.agent.layout import Layout
from grigri.domain.errors import Invalid
from grigri.durable import write_durably

MAX_FRAME_BYTES = 64 * 1024 * 1024

# Perl would complain on stderr of a locale that the charm has chosen and the machine lacks.
_PERL = r"""#!/usr/bin/env -S PERL_BADLANG=0 INTERPRETER
sub fail { print STDERR "ERROR cannot reach the machine's agent\n"; exit 1 }
sub put { print S length($_[0]), "\n", $_[0] }
sub get { my ($n, $data) = scalar <S>; defined $n && read(S, $data, $n) == $n or fail; $data }
$SIG{PIPE} = "IGNORE";
opendir(D, "FOLDER") && socket(S, 1, 1, 0) or fail;
connect(S, pack("S Z108", 1, "/proc/self/fd/" . fileno(D) . "/SOCKET")) or fail;
binmode $_ for S, STDIN, STDOUT, STDERR;
select S; $| = 1;
put join "\0", $ENV{JUJU_CONTEXT_ID}, scalar readlink("/proc/self/cwd"), $0, @ARGV;
while (($line = <S>) eq "stdin\n") { local $/; put scalar <STDIN> }
$line =~ /^exit (\d+)/ or fail;
$code = $1;
$out = get;
print STDERR get;
if (length $out and not (print(STDOUT $out) && close STDOUT)) {
    print STDERR "ERROR cannot write the output: $!\n";
    exit 1;
}
exit $code;
"""

_PYTHON = r"""#!INTERPRETER -IS
import _socket, posix, sys
def put(data):
    link.sendall(b"%d\n%s" % (len(data), data))
try:
    link = _socket.socket(_socket.AF_UNIX)
    link.connect("/proc/self/fd/%d/SOCKET" % posix.open("FOLDER", posix.O_RDONLY))
    agent = open(link.fileno(), "rb", closefd=False)
    words = [word.encode(errors="surrogateescape") for word in (posix.getcwd(), *sys.argv)]
    put(b"\0".join([posix.environ.get(b"JUJU_CONTEXT_ID", b""), *words]))
    while (line := agent.readline()) == b"stdin\n":
        put(sys.stdin.buffer.read())
    for stream in (sys.stdout, sys.stderr):
        stream.buffer.write(agent.read(int(agent.readline())))
    sys.exit(int(line[5:]))
except (OSError, ValueError):
    sys.exit("ERROR cannot reach the machine's agent")
"""


def install_shim(layout: Layout, names: Iterable[str], *, perl: bool = True) -> None:
    found = shutil.which("perl", path="/usr/bin:/bin") if perl else None
    text = (_PERL if found else _PYTHON).replace("INTERPRETER", found or sys.executable)
    text = text.replace("SOCKET", layout.socket.name).replace("FOLDER", str(layout.socket.parent))
    shim = layout.tools / "jujuc"
    write_durably(shim, text.encode(), 0o755)
    for name in names:
        _link(layout.tools / name, shim)
    with contextlib.suppress(OSError):  # /usr may be read-only; hooks have it on their PATH
        _link(layout.juju_exec, shim)


def link_unit_tools(layout: Layout, unit: str) -> None:
    _link(layout.unit_tools(unit), layout.tools)


def _link(path: Path, target: Path) -> None:
    if os.path.realpath(path) != os.path.realpath(target):
        path.unlink(missing_ok=True)
        path.symlink_to(target)


def frame(data: bytes) -> bytes:
    return b"%d\n%s" % (len(data), data)


def read_frame(stream: BufferedIOBase) -> bytes:
    """Raises EOFError if the caller has gone before its frame was whole."""
    line = stream.readline(20)
    if not line.strip().isdigit():
        raise EOFError
    if (size := int(line)) > MAX_FRAME_BYTES:
        raise Invalid(f"the input is larger than {MAX_FRAME_BYTES >> 20} MiB")
    if len(data := stream.read(size)) < size:
        raise EOFError
    return data
