"""Images that are built once for each recipe, and kept between test runs."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path


def cached(name, recipe, build, suffix=""):
    """The file or folder that `build` makes at the path that it is given."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "grigri-tests")
    cache.mkdir(parents=True, exist_ok=True)
    key = hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]
    built = cache / f"{name}-{key}{suffix}"
    with built.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not built.exists():
            shutil.rmtree(draft := built.with_suffix(f".draft{suffix}"), ignore_errors=True)
            build(draft)
            draft.rename(built)
    return built


def mmdebstrap(recipe, target):
    # In a mount namespace of its own, so that a build that is killed leaves nothing mounted.
    _run(["unshare", "--mount", "mmdebstrap", *recipe, target])


def run_script(script, folder, **variables):
    _run(["sh", "-ec", script], cwd=folder, env=os.environ | variables)


def _run(command, **options):
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options
    )
    assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]
