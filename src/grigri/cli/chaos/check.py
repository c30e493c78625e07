"""The user's --check: a shell command on this computer, with the model in its environment."""

import os
import re
import signal
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass

from grigri.cli.chaos.verdict import OUTPUT_BYTES, Finding, last_words


@dataclass(frozen=True)
class Check:
    command: str
    model: str  # as controller:owner/name
    timeout: float

    def names(self, unit: str) -> bool:
        return bool(re.search(rf"(?<![\w-]){re.escape(unit)}(?!\d)", self.command))

    def run(self) -> Finding | None:
        # A file, as a pipe would stay open for as long as any child that it leaves running.
        with tempfile.TemporaryFile() as output:
            problem = self._execute(output.fileno())
            output.seek(max(0, output.seek(0, os.SEEK_END) - OUTPUT_BYTES))
            said = last_words(output.read())
        return Finding("check-failed", f"the check {problem}", output=said) if problem else None

    def _execute(self, output: int) -> str:
        inherited = {name: value for name, value in os.environ.items() if name != "JUJU_CONTROLLER"}
        with subprocess.Popen(
            self.command,
            shell=True,
            env=inherited | {"JUJU_MODEL": self.model},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as process:
            try:
                code = process.wait(self.timeout)
            except subprocess.TimeoutExpired:
                return f"did not end within {self.timeout:g}s"
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
        if code < 0:
            return f"was killed by signal {-code}"
        return f"exited with status {code}" if code else ""
