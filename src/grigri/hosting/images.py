"""The protocol of the local cloud's image program, which a client or a controller runs.

Images belong to a user and not to a controller, so none need be running. The program reads one
`ImageRequest` and prints one `ImageReport` a line. The last holds an error or the images.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import field
from pathlib import Path

from grigri.domain.errors import Unavailable, error_class
from grigri.domain.frozen import frozen
from grigri.wire.codec import decode, encode

PROGRAM = "grigri.clouds.local.images.program"
ROOT = "root"


@frozen
class ImageRequest:
    verb: str  # list, add or remove; for an official image, update, or ensure if there is none
    data_folder: str
    base: str = ""
    source: str = field(default="", repr=False)  # a tarball's path or URL, or the image server
    sha256: str = ""


@frozen
class Image:
    base: str
    python: str
    sha256: str  # of the tarball
    size: int  # unpacked, in bytes
    source: str
    machines: tuple[str, ...] = ()  # those that use it, as controller:instance


@frozen
class Refusal:
    code: str
    cause: str
    cure: str | None


@frozen
class ImageReport:
    progress: str = ""
    images: tuple[Image, ...] | None = None
    error: Refusal | None = None


def image_root(data: Path, base: str) -> Path:
    return data / "images" / base / ROOT


def run_image_program(request: ImageRequest, progress: Callable[[str], None]) -> tuple[Image, ...]:
    pipe = subprocess.PIPE
    command = [sys.executable, "-m", PROGRAM]
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, cwd="/", start_new_session=True
    ) as program:
        try:
            return _follow(program, request, progress)
        except BaseException:
            program.terminate()
            program.wait()  # while it removes what it had made
            raise


def _follow(
    program: subprocess.Popen[bytes], request: ImageRequest, progress: Callable[[str], None]
) -> tuple[Image, ...]:
    assert program.stdin and program.stdout
    with program.stdin:
        program.stdin.write(encode(request))
    for line in program.stdout:
        report = decode(ImageReport, json.loads(line))
        if error := report.error:
            raise error_class(error.code)(error.cause, cure=error.cure)
        if report.images is not None:
            return report.images
        progress(report.progress)
    raise Unavailable(f"the image program ended with status {program.wait()}", cure="try again")
