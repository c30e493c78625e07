"""Hook tool calls over pipes, and their client in dash, which starts 20 times as fast as Python.

dash has no sockets, but each here-document is a pipe, which another process can open in /proc. The
client makes one for the reply and one for its input, and writes its process id and its number of
arguments to the agent's pipe. The agent reads the rest of the call from /proc, and replies with
commands for the client to run.
"""

import os
import shlex
from pathlib import Path

from grigri.agent.execution.processes import CONTEXT_VARIABLE
from grigri.agent.tools.command import MAX_INPUT_BYTES, Invocation, Reply, check_input_size
from grigri.domain.errors import Invalid

DASH = Path("/bin/dash")
_WIDTH = 8  # of each of a call's two numbers; fixed, so that one read takes one call
_CONTEXT_PREFIX = f"{CONTEXT_VARIABLE}=".encode()

# It goes on only if the agent is alive, and each can find the other by its process id. It holds its
# reply pipe open for writing only until the agent does; from then, the agent's death ends its wait.
_CLIENT = """\
exec 3<<END 4<<END
END
END
if [ -p /proc/self/fd/3 ] && [ /proc/self -ef /proc/$$ ] &&
    [ -O {socket} ] && [ {held_socket} -ef {socket} ]; then
    exec 3<>/proc/self/fd/3 4>/proc/self/fd/4
    trap '' PIPE
    printf %{width}d%{width}d $$ $# >>{calls} && read -r _ <&3 &&
        exec 3</proc/self/fd/3 && . /proc/self/fd/3
    echo "ERROR cannot reach the machine's agent" >&2
    exit 1
fi
"""
_SEND_INPUT = b"{ [ ! -e /proc/self/fd/0 ] || /bin/cat && printf %s; } 2>/dev/null >&4; exec 4>&-\n"
_PRINT_STDOUT = (
    b"printf -- '%s' 2>/dev/null || { echo 'ERROR cannot write the output' >&2; exit 1; }\n"
)
_PRINT_STDERR = b"printf -- '%s' >&2\n"
_ESCAPES = {b"\\": b"\\\\", b"%": b"%%", b"'": b"\\047", b"\0": b"\\000"}


class PipeListener:
    def __init__(self, socket: Path) -> None:
        """Each agent makes a new `socket`, so holding that open tells it from any other process."""
        self._socket, self._held_socket = socket, os.open(socket, os.O_PATH)
        self._calls, self._writer = os.pipe()

    @property
    def client(self) -> str:
        """The lines of a dash script that make the call and exit, or else do nothing."""
        own = f"/proc/{os.getpid()}/fd"
        return _CLIENT.format(
            socket=shlex.quote(str(self._socket)),
            held_socket=f"{own}/{self._held_socket}",
            calls=f"{own}/{self._writer}",
            width=_WIDTH,
        )

    def accept(self) -> "PipeCall":
        return PipeCall(os.read(self._calls, 2 * _WIDTH))


class PipeCall:
    def __init__(self, numbers: bytes) -> None:
        self._numbers = numbers
        self._process = self._replies = -1

    def invocation(self) -> Invocation:
        pid, count = map(int, self._numbers.split())
        # Through one descriptor, all is read from one process, even if another takes its id.
        self._process = os.open(f"/proc/{pid}", os.O_PATH)
        words = os.fsdecode(self._read("cmdline")).split("\0")[:-1]
        has_pipe = os.readlink("fd/3", dir_fd=self._process).startswith("pipe:")
        if not has_pipe or len(words) < count + 2:  # the shell's name and the script's
            raise EOFError
        self._replies = self._open("fd/3", os.O_WRONLY)
        self._send(b"\n")
        entries = self._read("environ").split(b"\0")
        named = next((each for each in entries if each.startswith(_CONTEXT_PREFIX)), b"")
        context = os.fsdecode(named.removeprefix(_CONTEXT_PREFIX))
        folder = Path(os.readlink("cwd", dir_fd=self._process))
        return Invocation(words[-count - 1 :], context, folder, pid)

    def stdin(self) -> bytes:
        end = os.urandom(16).hex().encode()  # Input without it was cut short.
        with open("fd/4", "rb", opener=self._open) as pipe:
            self._send(_SEND_INPUT % end)
            data = pipe.read(MAX_INPUT_BYTES + len(end) + 1)
        check_input_size(len(data) - len(end))
        if not data.endswith(end):
            raise Invalid("cannot read the input")
        return data.removesuffix(end)

    def reply(self, reply: Reply) -> None:
        outputs = ((_PRINT_STDERR, reply.stderr), (_PRINT_STDOUT, reply.stdout))
        commands = b"".join(command % _as_format(text) for command, text in outputs if text)
        self._send(b"%sexit %d\n" % (commands, reply.code))

    def close(self) -> None:
        for descriptor in {self._replies, self._process} - {-1}:
            os.close(descriptor)

    def _open(self, name: str, flags: int) -> int:
        return os.open(name, flags, dir_fd=self._process)

    def _read(self, name: str) -> bytes:
        with open(name, "rb", buffering=0, opener=self._open) as file:
            return file.readall()

    def _send(self, commands: bytes) -> None:
        while commands:
            commands = commands[os.write(self._replies, commands) :]


def _as_format(text: bytes) -> bytes:
    """What makes printf print exactly the text, to go between single quotes."""
    for special, escape in _ESCAPES.items():
        text = text.replace(special, escape)
    return text
