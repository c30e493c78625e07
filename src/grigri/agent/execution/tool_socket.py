"""Hook tool calls on a socket that only the agent's user can reach, and their client in Python.

The client sends a frame of NUL-separated context, folder and argv. The agent may answer "stdin" to
get a frame of that, and ends with "exit CODE" and frames of stdout and stderr. A frame is a length
on a line, then that many bytes.
"""

import os
import socket
import struct
import sys
from pathlib import Path

from grigri.agent.tools.command import MAX_INPUT_BYTES, Invocation, Reply, check_input_size
from grigri.wire.connection import at_socket_path

_CREDENTIALS = struct.Struct("iII")  # process, user and group

# In UTF-8 mode its arguments keep their bytes, whatever the caller's locale.
_CLIENT = r"""#!{python} -ISXutf8
import _signal, _socket, posix, sys
if _signal.getsignal(_signal.SIGINT) != _signal.SIG_IGN:
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
def put(data):
    link.sendall(b"%d\n%s" % (len(data), data))
def stdin():
    try:
        return sys.stdin.buffer.read({max_input} + 1) if sys.stdin else b""
    except OSError:
        sys.exit("ERROR cannot read the input")
try:
    link = _socket.socket(_socket.AF_UNIX)
    link.connect("/proc/self/fd/%d/{name}" % posix.open({folder!r}, posix.O_RDONLY))
    agent = open(link.fileno(), "rb", closefd=False)
    folder = posix.readlink("/proc/self/cwd")
    words = [word.encode(errors="surrogateescape") for word in (folder, *sys.argv)]
    put(b"\0".join([posix.environ.get(b"JUJU_CONTEXT_ID", b""), *words]))
    while (line := agent.readline()) == b"stdin\n":
        put(stdin())
    code = int(line[5:])
    outputs = [agent.read(int(agent.readline())) for _ in range(2)]
    link.close()  # It may have taken the number of a closed stream.
except (OSError, ValueError):
    sys.exit("ERROR cannot reach the machine's agent")
try:
    for stream, output in enumerate(outputs, 1):
        while output:
            output = output[posix.write(stream, output):]
except OSError:
    sys.exit("ERROR cannot write the output")
sys.exit(code)
"""


def socket_client(path: Path) -> str:
    return _CLIENT.format(
        python=sys.executable, folder=str(path.parent), name=path.name, max_input=MAX_INPUT_BYTES
    )


class SocketListener:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        self._socket = socket.socket(socket.AF_UNIX)
        at_socket_path(self._socket.bind, str(path))
        path.chmod(0o600)
        self._socket.listen(socket.SOMAXCONN)

    def accept(self) -> "SocketCall":
        return SocketCall(self._socket.accept()[0])


class SocketCall:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._stream = connection.makefile("rb")

    def invocation(self) -> Invocation:
        context, folder, *argv = os.fsdecode(self._read_frame()).split("\0")
        peer = self._connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        return Invocation(argv, context, Path(folder), _CREDENTIALS.unpack(peer)[0])

    def stdin(self) -> bytes:
        self._connection.sendall(b"stdin\n")
        return self._read_frame()

    def reply(self, reply: Reply) -> None:
        frames = (b"%d\n%s" % (len(output), output) for output in (reply.stdout, reply.stderr))
        self._connection.sendall(b"".join([b"exit %d\n" % reply.code, *frames]))

    def close(self) -> None:
        self._stream.close()
        self._connection.close()

    def _read_frame(self) -> bytes:
        line = self._stream.readline(20)
        if not line.strip().isdigit():
            raise EOFError
        size = int(line)
        data = self._stream.read(min(size, MAX_INPUT_BYTES + 1))
        check_input_size(size)  # Not before, as the client reads no reply until it has sent all.
        if len(data) < size:
            raise EOFError
        return data
