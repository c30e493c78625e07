"""Running uv to install requirements: on the host while wheels serve, and else in the sandbox.

Installing a wheel runs none of its code. Building one does, even just to learn what it needs.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import uv

from grigri.charms import tree
from grigri.charms.documents import read_text
from grigri.charms.environment import Environment, exports, in_folder
from grigri.charms.ignore import pulled_files
from grigri.charms.parts import Part
from grigri.charms.requirements import Requirements
from grigri.charms.sandbox.runner import CommandFailed
from grigri.charms.sandbox.settings import inherited_variables, is_index_setting
from grigri.charms.sandbox.tools import TOOLS
from grigri.charms.source import HOST_ARCH
from grigri.domain.bases import Runtime
from grigri.domain.errors import GrigriError, Invalid, Unavailable, Unsupported, quoted
from grigri.domain.frozen import frozen

_MACHINES = {"amd64": "x86_64", "arm64": "aarch64", "ppc64el": "ppc64le"}
_QUIET = ("--color=never", "--quiet")
# uv builds the metadata of some of these even when it is told to build nothing.
_SOURCE_TREE = re.compile(
    r"(?m)^[ \t]*(?:-e|--editable|[./]|-[rc][ =]*\w+://)|\bgit\+|file:|@ \.|tool\.uv\.sources"
    r"|^\s*(?:sources|dynamic)\b.*="
)
_INCLUDE = re.compile(r"(?m)^[ \t]*(?:-[rc]|--requirement|--constraint)[ =]*(\S+)")
_NO_WHEEL = re.compile(
    r"--no-build|no usable wheels|(?i:building .{0,80}disabled)|no binary distribution"
)
_COMPILING = re.compile(
    r"\b(?:gcc|g\+\+|cc|clang|rustc|cargo|maturin|Python\.h|pg_config|pkg-config|build_ext)\b"
    r"|(?i:compiler)|not compatible with the target"
)
_RUST = re.compile(r"(?i)\b(?:rust|rustc|cargo|maturin)\b")
_OTHER_PYTHON = re.compile(r"does not satisfy Python\s*([<>=~][\d.,<>=! ]*\d)")
_NETWORK_TROUBLE = re.compile(
    r"Failed to fetch|error sending request|network was disabled|Git operation failed"
)
# Releases with no wheels, whose makers publish those under another name.
_PREBUILT = re.compile(r"(?m)^psycopg2(==[^\\\n]+)(?:\\\n[^\\\n]*)*")


class NeedsSandbox(Unsupported):
    """Some requirement has to be built."""


@frozen
class Installation:
    needed: Requirements
    part: Part
    environment: Environment
    python: str
    sandboxed: bool = False

    def install(self, target: Path) -> None:
        listed = self._listed()
        if not self.sandboxed:
            self._from_wheels(listed, target)
            return
        if not self._compiles_for_machine and _PREBUILT.search(listed):
            listed = _PREBUILT.sub(r"psycopg2-binary\1", listed)
            cause = f"it cannot be compiled for {self.environment.runtime.base} here"
            self.environment.context.warn(f"psycopg2-binary takes the place of psycopg2: {cause}")
        self._in_sandbox(listed, target)

    @property
    def _compiles_for_machine(self) -> bool:
        return self.environment.is_on_base and self._has_machines_python

    @property
    def _has_machines_python(self) -> bool:
        runtime = self.environment.runtime
        is_machines = self.python == (runtime.python or runtime.base.python)
        return is_machines and runtime.arch == HOST_ARCH and self.environment.python is not None

    def _listed(self) -> str:
        needed = self.needed
        if needed.lock_options is None:
            return "\n".join(needed.packages)
        options = ("--frozen", "--no-default-groups", "--no-emit-project", "--no-editable")
        exported = self._on_host("export", *options, *needed.lock_options)
        return "\n".join((exported, *needed.packages))

    def _arguments(self, listed: str, scratch: Path, seen_as: str) -> list[str]:
        needed, arch = self.needed, self.environment.runtime.arch
        machine = _MACHINES.get(arch, arch)
        options = ["pip", "install", f"--python-version={self.python}", "--link-mode=copy"]
        # Not every uv has a name for the rarer architectures, so a host of that kind stands for it.
        if machine in ("x86_64", "aarch64") or arch != HOST_ARCH:
            options.append(f"--python-platform={machine}-unknown-linux-gnu")
        options += [f"--requirement={name}" for name in needed.files]
        options += [f"--constraint={name}" for name in needed.constraint_files]
        for option, text in (("requirement", listed), ("constraint", "\n".join(needed.pins))):
            if text:
                (scratch / f"{option}s.txt").write_text(text, encoding="utf-8")
                options.append(f"--{option}={seen_as}/{option}s.txt")
        return options

    def _from_wheels(self, listed: str, target: Path) -> None:
        files = [self.needed.folder / name for name in self.needed.files]
        files += [self.needed.folder / name for name in self.needed.constraint_files]
        texts = (listed, *self.needed.pins, *_with_includes(files, set()))
        has_own_index = any(is_index_setting(name) for name, _ in self.part.environment)
        if has_own_index or any(map(_SOURCE_TREE.search, texts)):
            raise NeedsSandbox("a dependency is a source tree")
        with tempfile.TemporaryDirectory() as scratch:
            arguments = self._arguments(listed, Path(scratch), scratch)
            self._on_host(*arguments, f"--target={target}", "--only-binary=:all:")

    def _on_host(self, *arguments: str) -> str:
        done = subprocess.run(
            [uv.find_uv_bin(), *arguments, f"--python={sys.executable}", *_QUIET],
            cwd=self.needed.folder,
            env=_host_variables(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode == 0:
            return done.stdout
        if _NO_WHEEL.search(_one_line(done.stderr)):
            raise NeedsSandbox("a dependency has no wheel")
        raise self._failure(done.stderr)

    def _in_sandbox(self, listed: str, target: Path) -> None:
        environment = self.environment
        environment.prepare()
        if "git+" in listed + "".join(self.needed.pins):
            environment.install(["git"], self.part)
        scratch = Path(tempfile.mkdtemp(prefix=".install-", dir=environment.work))
        seen_as = environment.inside(scratch)
        arguments = [
            *self._arguments(listed, scratch, seen_as),
            f"--target={seen_as}/venv",
            *_QUIET,
        ]
        script = (
            in_folder(environment.inside(self._source_in(scratch)))
            + exports(self.part)
            + f'{TOOLS}/uv {shlex.join(arguments)} --python="$GRIGRI_PYTHON"'
        )
        self._run_with_compilers_if_needed(script)
        files = tree.walk(tree.within(scratch / "venv", environment.work))
        tree.write_folder(files, target, top=target.resolve())

    def _source_in(self, scratch: Path) -> Path:
        """The part's folder, copied to where the sandbox sees it unless it is there already."""
        if not self.part.folder.is_relative_to(self.environment.work):
            files = pulled_files(self.part.source_folder)
            tree.write_folder(files, scratch / "source", top=scratch)
            return scratch / "source" / self.part.subfolder
        return self.part.folder

    def _run_with_compilers_if_needed(self, script: str) -> None:
        """Most packages without a wheel are pure Python, so compilers come only after a failure."""
        has_compilers = has_rust = False
        while True:
            try:
                self.environment.run(script)
                return
            except CommandFailed as failure:
                said = _one_line(failure.output)
                package = re.search(r"Failed to (?:download and )?build `([^`]+)`", said)
                if package and not self._has_machines_python and _COMPILING.search(said):
                    raise self._cannot_compile(package[1]) from None
                needs_rust = not has_rust and bool(_RUST.search(said))
                is_final = has_compilers and not needs_rust
                if is_final or not package or not self._has_machines_python:
                    raise self._failure(failure.output, failure.cure) from None
            self.environment.prepare_compilers(self.part, rust=needs_rust)
            has_compilers, has_rust = True, has_rust or needs_rust

    def _cannot_compile(self, package: str) -> Unsupported:
        runtime = self.environment.runtime
        cause = f"{quoted(package)} has no wheel for Python {self.python} on {runtime.arch}"
        if runtime.arch != HOST_ARCH:
            return Unsupported(cause, cure=f"pack the charm on an {runtime.arch} host")
        cause += ", and the sandbox lacks that Python to compile it"
        return Unsupported(cause, cure=self.environment.image_cure)

    def _failure(self, output: str, cure: str | None = None) -> GrigriError:
        said = re.sub(r"(?<=://)[^/\s]+@", "", _one_line(output))  # a URL may hold a password
        if other := _OTHER_PYTHON.search(said):
            return wrong_python(other[1], self.python, self.environment.runtime)
        if _NETWORK_TROUBLE.search(said):
            kind: type[GrigriError] = Unavailable
            cure = "check the network, or set UV_DEFAULT_INDEX to a mirror"
        else:
            kind = Invalid
        shown = f"{said[:250]} … {said[-250:]}" if len(said) > 500 else said
        return kind(shown.rstrip("."), cure=cure)


def wrong_python(constraint: str, python: str, runtime: Runtime) -> Unsupported:
    cause = f"the charm needs Python {quoted(constraint)}, and {runtime.base} has {python}"
    return Unsupported(cause, cure=runtime.cure or "choose a base that has that Python")


def _with_includes(files: list[Path], seen: set[Path]) -> Iterator[str]:
    for file in files:
        if file.is_file() and file.resolve() not in seen:
            seen.add(file.resolve())
            yield (text := read_text(file))
            yield from _with_includes([file.parent / name for name in _INCLUDE.findall(text)], seen)


def _host_variables() -> dict[str, str]:
    """uv's own settings. A requirements file could send any other variable to a server."""
    pattern = r"HOME|PATH|TMPDIR|NETRC|XDG_\w+|UV_(?!PUBLISH)\w+"
    own = {name: value for name, value in os.environ.items() if re.fullmatch(pattern, name)}
    fixed = {"UV_PYTHON_DOWNLOADS": "never", "UV_COMPILE_BYTECODE": "0"}
    return own | inherited_variables() | fixed


def _one_line(output: str) -> str:
    return " ".join(re.sub(r"[^ -~]|^error:", " ", output).split())
