"""How long a newcomer waits for `make demo`. It downloads from the package index that is set."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.deploying import scratch_folder
from benchmarks.frame import Figure, Series, timed

_PROJECT = Path(__file__).parents[1]
_PYTHON = f"{sys.base_prefix}/bin/python3"  # and not this environment's
_RUNS = 2


class _Clone:
    """Of the last commit, with empty caches and a data folder of its own."""

    def __init__(self, folder: Path) -> None:
        self._source = folder / "grigri"
        subprocess.run(["git", "clone", "--quiet", _PROJECT, self._source], check=True)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "MFLAGS"))}
        self._environment = inherited | {
            "XDG_DATA_HOME": str(folder),
            "XDG_CACHE_HOME": str(folder / "cache"),
            "PIP_CACHE_DIR": str(folder / "cache/pip"),
            "UV_CACHE_DIR": str(folder / "cache/uv"),
        }

    def run(self, *command: str) -> None:
        done = subprocess.run(
            command, cwd=self._source, env=self._environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def _fresh_clone() -> Iterator[_Clone]:
    with scratch_folder() as folder:
        yield _Clone(folder)


def demo() -> Iterator[Figure]:
    """No run is left out for warming caches, as a newcomer's are cold."""
    turns = [(_make_demo(), *_pip_install()) for _ in range(_RUNS)]
    made, with_venv, pip_alone = zip(*turns, strict=True)
    subject = Series("make demo in a fresh clone, until it has fetched its page", made)
    # The goal's baseline makes its environment, as `make demo` must.
    yield Figure(subject, Series("python -m venv, then pip install .", with_venv), times_at_most=1)
    yield Figure(subject, Series("that pip install . alone", pip_alone))


def _make_demo() -> float:
    with _fresh_clone() as clone:
        try:
            return timed(lambda: clone.run("make", "demo", f"PYTHON={_PYTHON}"))
        finally:
            clone.run("make", "demo-clean")


def _pip_install() -> tuple[float, float]:
    """The seconds with the making of its environment, and without."""
    with _fresh_clone() as clone:
        making = timed(lambda: clone.run(_PYTHON, "-m", "venv", ".venv"))
        installing = timed(lambda: clone.run(".venv/bin/pip", "install", "."))
    return making + installing, installing
