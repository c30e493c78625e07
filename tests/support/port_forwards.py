"""A running `grigri port-forward`, and a service in a machine for it to reach."""

import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

from tests.support.cli import PROGRAM

# It echoes until its client has half-closed, and then signs with its machine's name.
_ECHO = """
import os, socket, socketserver, sys
class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        while data := self.request.recv(1 << 16):
            self.request.sendall(data)
        self.request.sendall(socket.gethostname().encode())
class Server(socketserver.ThreadingTCPServer):
    request_queue_size = 512
server = Server((sys.argv[1], int(sys.argv[2])), Echo)
if not os.fork():
    server.serve_forever()
"""
_ASK = """
import socket, sys
with socket.create_connection(("127.0.0.1", int(sys.argv[1])), 60) as sock:
    sock.shutdown(socket.SHUT_WR)
    print(sock.makefile().read())
"""


@dataclass(frozen=True)
class Forwarding:
    process: subprocess.Popen
    ports: dict[int, int]  # the local one, by the machine's

    def next_complaint(self):
        return next(line for line in self.process.stderr if line.startswith(("WARNING", "ERROR")))


def start_echo(grigri, target, port, address="127.0.0.1"):
    """Returns the machine's host name, once it listens."""
    service = shlex.join(["python3", "-c", _ECHO, address, str(port)])
    return grigri.shell(target, f"systemd-run -q -p Type=forking {service} && hostname").strip()


@contextmanager
def forwarding(grigri, target, *ports, stop=signal.SIGINT):
    """Each port gets a free local one. Unless it has ended, it must stop cleanly at the signal."""
    words = ["port-forward", "--address", "127.0.0.1", target, *(f":{port}" for port in ports)]
    with subprocess.Popen(
        [*grigri.launcher, PROGRAM, *words],
        env=grigri.env,
        cwd="/",
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell has the jobs that it puts in the background ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            lines = [process.stdout.readline().split() for _ in ports]
            assert all(lines), process.stderr.read()
            yield Forwarding(process, {int(x[4]): int(x[2].partition(":")[2]) for x in lines})
        finally:
            was_running = process.poll() is None
            process.send_signal(stop)
            notes = process.stderr.read()
    assert "Traceback" not in notes and not (was_running and process.returncode), notes


def assert_forwards(grigri, target, port=7007):
    """For a test of any cloud: a port of the machine's loopback is reached from the client's."""
    hostname = start_echo(grigri, target, port)
    with forwarding(grigri, target, port) as forward:
        asking = [*grigri.launcher, sys.executable, "-c", _ASK, str(forward.ports[port])]
        assert subprocess.check_output(asking, text=True, cwd="/").strip() == hostname
