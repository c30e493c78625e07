"""This user's images for the local cloud, which the cloud's own program keeps."""

import json
import subprocess
import sys
from collections.abc import Callable

from grigri.client.files import ClientFiles
from grigri.domain.bases import Base
from grigri.domain.errors import Unavailable, error_class
from grigri.wire.codec import decode, encode
from grigri.wire.images import PROGRAM, Image, Order, Report


class LocalImages:
    def __init__(self, files: ClientFiles, progress: Callable[[str], None]) -> None:
        self._data = files.folder
        self._progress = progress

    def all(self) -> tuple[Image, ...]:
        return self._carry_out(Order("list", self._data))

    def add(self, base: Base, source: str, sha256: str) -> Image:
        return self._carry_out(Order("add", self._data, str(base), source, sha256))[0]

    def remove(self, base: Base) -> None:
        self._carry_out(Order("remove", self._data, str(base)))

    def _carry_out(self, order: Order) -> tuple[Image, ...]:
        pipe = subprocess.PIPE
        command = [sys.executable, "-m", PROGRAM]
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, cwd="/", start_new_session=True
        ) as program:
            try:
                return self._follow(program, order)
            except BaseException:
                program.terminate()
                program.wait()  # while it removes what it had made
                raise

    def _follow(self, program: subprocess.Popen[bytes], order: Order) -> tuple[Image, ...]:
        assert program.stdin and program.stdout
        with program.stdin:
            program.stdin.write(encode(order))
        for line in program.stdout:
            report = decode(Report, json.loads(line))
            if error := report.error:
                raise error_class(error.code)(error.cause, cure=error.cure)
            if report.images is not None:
                return report.images
            self._progress(report.progress)
        raise Unavailable(f"the image program ended with status {program.wait()}", cure="try again")
