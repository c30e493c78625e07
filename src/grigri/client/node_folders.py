"""The nodes of a controller on this host, and which of them answered last."""

from __future__ import annotations

import os

# As in `hosting.subcommands`, which the start-up path cannot afford to import.
_NODES, _SOCKET = "nodes", "client.sock"
_PREFERRED = "nodes/.preferred"


def node_folders(folder: str) -> dict[str, str]:
    """By node id."""
    try:
        names = sorted(filter(str.isdecimal, os.listdir(f"{folder}/{_NODES}")), key=int)
    except FileNotFoundError:
        names = []
    return {"0": folder} | {name: f"{folder}/{_NODES}/{name}" for name in names}


def owner_sockets(folder: str) -> list[str]:
    sockets = [f"unix:{each}/{_SOCKET}" for each in node_folders(folder).values()]
    if len(sockets) > 1:
        try:
            with open(f"{folder}/{_PREFERRED}") as file:
                preferred = file.read()
        except OSError:
            return sockets
        sockets.sort(key=lambda each: each != preferred)
    return sockets


def prefer_socket(folder: str, socket: str) -> None:
    with open(f"{folder}/{_PREFERRED}", "w") as file:
        file.write(socket)
