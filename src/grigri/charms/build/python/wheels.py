"""Installing requirements from wheels, with uv on the host. That runs none of their code.

Building a package does, even just to learn what it needs, so that is left to the sandbox.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import uv

from grigri.charms.build.python.host_installs import may_install_on_host, overrides_no_binary
from grigri.charms.build.python.requirements import Requirements
from grigri.charms.build.sandbox.settings import inherited_variables, uv_files
from grigri.charms.source import HOST_ARCH
from grigri.domain.errors import GrigriError, Invalid, Unavailable, quoted

QUIET = ("--color=never", "--quiet")

_MACHINES = {"amd64": "x86_64", "arm64": "aarch64", "ppc64el": "ppc64le"}
_NO_WHEEL = re.compile(
    r"--no-build|no usable wheels|(?i:building .{0,80}disabled)|no binary distribution"
)
_OTHER_PYTHON = re.compile(r"does not satisfy Python\s*([<>=~][\d.,<>=! ]*\d)")
_NETWORK_FAILURE = re.compile(r"Failed to fetch|error sending request|network was disabled")
_GIT_FAILURE = re.compile(r"`([^`]+)`[^`]*Git operation failed(?:.* fatal: (.{1,200}))?")


class NoWheel(Invalid):
    """Some requirement has to be built."""


class WrongPython(Invalid):
    def __init__(self, constraint: str, version: str) -> None:
        super().__init__(f"they need Python {quoted(constraint)}, and the machine has {version}")


def install_wheels(needed: Requirements, version: str, arch: str, target: Path) -> None:
    listed = listed_requirements(needed, version)
    if not may_install_on_host(needed, listed):
        raise NoWheel("they are not all plain names, or uv's settings could have it build one")
    with tempfile.TemporaryDirectory() as scratch:
        arguments = install_arguments(needed, version, arch)
        arguments += write_lists(listed, needed, Path(scratch), scratch)
        if overrides_no_binary(needed.folder):
            arguments.append(f"--config-file={next(reversed(uv_files()), os.devnull)}")
        _uv(needed.folder, version, *arguments, f"--target={target}", "--only-binary=:all:")


def listed_requirements(needed: Requirements, version: str) -> str:
    """Those that are in none of its files, as the text of one."""
    if needed.lock_options is None:
        return "\n".join(needed.packages)
    options = ("--frozen", "--no-default-groups", "--no-emit-project", "--no-editable")
    # With no cache, as the project could choose any folder for it.
    exported = _uv(needed.folder, version, "export", "--no-cache", *options, *needed.lock_options)
    return "\n".join((exported, *needed.packages))


def install_arguments(needed: Requirements, version: str, arch: str) -> list[str]:
    machine = _MACHINES.get(arch, arch)
    arguments = ["pip", "install", f"--python-version={version}", "--link-mode=copy"]
    # Not every uv has a name for the rarer architectures, so a host of that kind stands for it.
    if machine in ("x86_64", "aarch64") or arch != HOST_ARCH:
        arguments.append(f"--python-platform={machine}-unknown-linux-gnu")
    if needed.is_complete:
        arguments.append("--no-deps")
    arguments += [f"--requirement={name}" for name in needed.files]
    return arguments + [f"--constraint={name}" for name in needed.constraint_files]


def write_lists(listed: str, needed: Requirements, folder: Path, seen_as: str) -> list[str]:
    """Put the requirements and the pins in files, and return the arguments that name those."""
    arguments = []
    for option, text in (("requirement", listed), ("constraint", "\n".join(needed.pins))):
        if text:
            (folder / f"{option}s.txt").write_text(text, encoding="utf-8")
            arguments.append(f"--{option}={seen_as}/{option}s.txt")
    return arguments


def uv_failure(output: str, version: str) -> GrigriError:
    said = re.sub(r"(?<=://)[^/\s]+@", "", one_line(output))  # a URL may hold a password
    if other := _OTHER_PYTHON.search(said):
        return WrongPython(other[1], version)
    if git := _GIT_FAILURE.search(said):
        cause = ": ".join(filter(None, [f"git cannot fetch {quoted(git[1], 300)}", git[2]]))
        return Unavailable(cause, cure="check that its repository answers, and has that revision")
    cause = (f"{said[:250]} … {said[-250:]}" if len(said) > 500 else said).rstrip(".")
    if _NO_WHEEL.search(said):
        return NoWheel(cause)
    if _NETWORK_FAILURE.search(said):
        return Unavailable(cause, cure="check the network, or set UV_DEFAULT_INDEX to a mirror")
    return Invalid(cause)


def one_line(output: str) -> str:
    return " ".join(re.sub(r"[^ -~]|^error:", " ", output).split())


def _uv(folder: Path, version: str, *arguments: str) -> str:
    done = subprocess.run(
        [uv.find_uv_bin(), *arguments, f"--python={sys.executable}", *QUIET],
        cwd=folder,
        env=_variables(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode != 0:
        raise uv_failure(done.stderr, version)
    return done.stdout


def _variables() -> dict[str, str]:
    """uv's own settings. A requirements file could send any other variable to a server."""
    pattern = r"HOME|PATH|TMPDIR|NETRC|XDG_\w+|UV_(?!PUBLISH)\w+"
    own = {name: value for name, value in os.environ.items() if re.fullmatch(pattern, name)}
    fixed = {"UV_PYTHON_DOWNLOADS": "never", "UV_COMPILE_BYTECODE": "0"}
    return own | inherited_variables() | fixed
