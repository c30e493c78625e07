"""The `grigri` command. It imports nothing before it can take a Ctrl-C without a traceback."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def main(line: list[str] | None = None) -> int:
    """With no `line`, it is the whole of its process."""

    def run() -> int:
        from grigri.cli.running import run_line

        return run_line(sys.argv[1:] if line is None else line)

    return as_program(run) if line is None else run()


def as_program(run: "Callable[[], int]") -> int:
    try:
        if sys.getfilesystemencoding() == "ascii":
            _restart_in_utf8_mode()
        import atexit
        import gc

        # Most commands end before they have garbage worth a search, and the end frees it all.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        return run()
    except KeyboardInterrupt:
        if sys.stderr:
            sys.stderr.write("ERROR interrupted\n")
        return 130


def _restart_in_utf8_mode() -> None:
    """Python settles at its start how it reads arguments, variables and the names of files."""
    import os

    os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
