"""The archive of a crash dump. All that goes into it passes through the controller's redaction."""

import io
import tarfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from grigri.cli.render.yaml_text import to_yaml
from grigri.client import Client
from grigri.wire.crashdump import Redact

_BATCH_LENGTH = 500_000


class Archive:
    """For any thread. Each gives a client of its own."""

    def __init__(self, tar: tarfile.TarFile, folder: str) -> None:
        self._tar = tar
        self._folder = folder
        self._lock = threading.Lock()

    def add_texts(self, client: Client, files: Mapping[str, str]) -> None:
        for name, text in zip(files, _redacted(client, list(files.values())), strict=True):
            self._add(name, text)

    def add_documents(self, client: Client, files: Mapping[str, object]) -> None:
        """They are redacted first, as YAML's quoting could hide a secret."""
        texts: dict[str, None] = {}
        _with_texts(list(files.values()), texts.setdefault)
        clean = dict(zip(texts, _redacted(client, list(texts)), strict=True))
        for name, document in files.items():
            self._add(name, to_yaml(_with_texts(document, clean.__getitem__)))

    def add_link(self, name: str, target: str) -> None:
        entry = self._entry(name)
        entry.type, entry.linkname = tarfile.SYMTYPE, target
        with self._lock:
            self._tar.addfile(entry)

    def _add(self, name: str, text: str) -> None:
        entry, content = self._entry(name), text.encode(errors="replace")
        entry.size = len(content)
        with self._lock:
            self._tar.addfile(entry, io.BytesIO(content))

    def _entry(self, name: str) -> tarfile.TarInfo:
        """A machine chooses its files' names, and none may lead out of its folder."""
        parts = [part for part in name.split("/") if part.strip(".") and "\0" not in part]
        entry = tarfile.TarInfo("/".join([self._folder, *parts]))
        entry.mode, entry.mtime = 0o600, int(time.time())
        return entry


def _redacted(client: Client, texts: list[str]) -> Iterator[str]:
    batch: list[str] = []
    length = 0
    for text in texts:
        if batch and length + len(text) > _BATCH_LENGTH:
            yield from client.call(Redact(batch))
            batch, length = [], 0
        batch.append(text)
        length += len(text)
    if batch:
        yield from client.call(Redact(batch))


def _with_texts(document: object, change: Callable[[str], object]) -> Any:
    if isinstance(document, dict):
        return {_with_texts(k, change): _with_texts(v, change) for k, v in document.items()}
    if isinstance(document, list | tuple):
        return [_with_texts(each, change) for each in document]
    return change(document) if isinstance(document, str) else document
