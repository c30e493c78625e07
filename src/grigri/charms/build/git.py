"""What a build learns from the git checkout that a source folder is in."""

import os
import re
import shutil
from pathlib import Path

from grigri.charms.documents import read_text


def git_version(folder: Path) -> str:
    """`git describe`, which Juju makes the version of a deployed folder. Empty if there is none."""
    places = (folder.resolve(), *folder.resolve().parents)
    if not any((place / ".git").exists() for place in places) or not shutil.which("git"):
        return ""
    # To see whether files have changed, git would run the programs that the checkout names.
    filters = _git(folder, {}, "config", "--name-only", "--get-regexp", r"^filter\.").splitlines()
    disabled = dict.fromkeys(("core.fsmonitor", *filters), "")
    version = _git(folder, disabled, "describe", "--always")
    # A submodule names programs of its own, so its files are not compared.
    only_tracked = ("--porcelain", "--untracked-files=no", "--ignore-submodules=dirty")
    is_dirty = version and _git(folder, disabled, "status", *only_tracked)
    return f"{version}-dirty" if is_dirty else version


def _git(folder: Path, settings: dict[str, str], *arguments: str) -> str:
    import subprocess

    variables = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    variables |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": ""}  # no writing, no fetching
    variables["GIT_CONFIG_COUNT"] = str(len(settings))
    for number, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    done = subprocess.run(
        ["git", *arguments],
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    return "" if done.returncode else done.stdout.strip()


def empty_submodules(folder: Path) -> list[str]:
    listing = read_text(folder / ".gitmodules") if (folder / ".gitmodules").is_file() else ""
    paths = re.findall(r"(?m)^\s*path\s*=\s*(.*\S)", listing)
    return [path for path in paths if not any((folder / path).glob("*"))]
