"""The program that lists, adds and removes a user's images; see `hosting.images`.

It is a process of its own because it becomes the machines' root, to give files their owners.
Changes run one at a time. Each removes its draft however it ends, and a killed one's as it begins.
Only a download that was cut short is kept, to be resumed.
"""

import contextlib
import json
import os
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from grigri.clouds.local.identities import current_identity
from grigri.clouds.local.images.store import Images
from grigri.domain.bases import parse_base
from grigri.domain.errors import GrigriError
from grigri.file_locks import locked
from grigri.hosting.images import Image, ImageReport, ImageRequest, Refusal
from grigri.wire.codec import decode, encode


def handle(request: ImageRequest, progress: Callable[[str], None]) -> tuple[Image, ...]:
    images = Images(Path(request.data_folder))
    if request.verb == "list":
        return tuple(images.all())
    base, identity = parse_base(request.base), current_identity()
    identity.become_root()
    progress("Waiting for other changes to images")
    with _draft(images) as draft:
        if request.verb == "remove":
            progress("Removing")
            images.remove(str(base), draft)
            return ()
        from grigri.clouds.local.images.importer import Importer  # slow to import

        importer = Importer(images, base, draft, identity.many_users, progress)
        if request.verb == "add":
            return (importer.add(request.source, request.sha256),)
        if request.verb == "ensure" and (image := images.get(str(base))):
            return (image,)
        return (importer.add_official(request.source),)


@contextlib.contextmanager
def _draft(images: Images) -> Iterator[Path]:
    # Private, as images hold set-user-id programs.
    for folder in (images.folder.parent, images.folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    (turn := images.folder / ".lock").touch()
    draft, root = images.folder / ".draft", current_identity()
    with locked(turn):
        try:
            root.remove_tree(draft)
            yield draft
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            root.remove_tree(draft)


class _Reporter:
    def __init__(self) -> None:
        self._last = ""

    def progress(self, text: str) -> None:
        if text != self._last:
            self._last = text
            self.send(ImageReport(text))

    def send(self, report: ImageReport) -> None:
        os.write(1, encode(report) + b"\n")


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    os.umask(0o022)
    reporter = _Reporter()
    try:
        images = handle(decode(ImageRequest, json.load(sys.stdin)), reporter.progress)
        report = ImageReport(images=images)
    except GrigriError as error:
        report = ImageReport(error=Refusal(error.code, error.cause, error.cure))
    except OSError as error:
        report = ImageReport(error=Refusal(GrigriError.code, str(error), None))
    with contextlib.suppress(BrokenPipeError):  # the client was killed
        reporter.send(report)


if __name__ == "__main__":
    main()
