"""The workload: it joins each connection to the next backend. Usage: server.py SETTINGS.json"""

import asyncio
import contextlib
import json
import os
import socket
import sys
from collections import deque
from pathlib import Path

CONNECT_SECONDS = 2
BAD_GATEWAY = b"HTTP/1.0 502 Bad Gateway\r\nContent-Length: 19\r\n\r\nno backend answers\n"

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Proxy:
    def __init__(self, backends: list[tuple[str, int]]):
        self._backends = deque(backends)

    async def serve(self, request: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        with contextlib.closing(client), contextlib.suppress(OSError):
            streams = await self._connect()
            if streams is None:
                await request.read(65536)  # closing on an unread request would lose the reply
                client.write(BAD_GATEWAY)
                return
            response, backend = streams
            with contextlib.closing(backend):
                await asyncio.gather(relay(request, backend), relay(response, client))

    async def _connect(self) -> Streams | None:
        """The first backend that answers, starting with the one whose turn it is."""
        candidates = list(self._backends)
        self._backends.rotate(-1)
        for host, port in candidates:
            with contextlib.suppress(OSError, asyncio.TimeoutError):
                return await asyncio.wait_for(asyncio.open_connection(host, port), CONNECT_SECONDS)
        return None


async def relay(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    while data := await source.read(65536):
        sink.write(data)
        await sink.drain()
    sink.write_eof()


async def main(port: int, backends: list[tuple[str, int]]) -> None:
    server = await asyncio.start_server(Proxy(backends).serve, "0.0.0.0", port)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(**json.loads(Path(sys.argv[1]).read_text())))
