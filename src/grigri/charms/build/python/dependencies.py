"""A part's dependencies: from wheels where those serve, and else built in the sandbox."""

import contextlib
import re
import shlex
import tempfile
from pathlib import Path

from grigri.charms import tree
from grigri.charms.build.environment import Environment, exports, in_folder
from grigri.charms.build.grammar import HOME
from grigri.charms.build.parts import Part
from grigri.charms.build.python import wheels
from grigri.charms.build.python.host_installs import overrides_no_binary
from grigri.charms.build.python.requirements import Requirements
from grigri.charms.build.python.venv import Interpreter, Venv
from grigri.charms.build.python.versions import python_allowed, python_constraint
from grigri.charms.build.sandbox.runner import CommandFailed
from grigri.charms.build.sandbox.settings import UV_FILE, is_index_setting
from grigri.charms.build.sandbox.tools import TOOLS
from grigri.charms.ignore import pulled_files
from grigri.charms.source import HOST_ARCH
from grigri.domain.errors import GrigriError, Unavailable, Unsupported, failing_to, quoted
from grigri.domain.frozen import frozen

_COMPILING = re.compile(
    r"\b(?:gcc|g\+\+|cc|clang|rustc|cargo|maturin|Python\.h|pg_config|pkg-config|build_ext)\b"
    r"|(?i:compiler)|not compatible with the target"
)
_RUST = re.compile(r"(?i)\b(?:rust|rustc|cargo|maturin)\b")
# Their makers publish the wheels under another name. The pattern takes in any lines of hashes.
_PREBUILT = {"psycopg2": "psycopg2-binary", "psycopg-c": "psycopg-binary"}
_PIN = r"(?m)^{name}(==[^\\\n]+)(?:\\\n[^\\\n]*)*"


def dependency_files(
    needed: Requirements, part: Part, environment: Environment, *, portable: bool
) -> tree.Tree:
    runtime, context = environment.runtime, environment.context
    if not (version := runtime.python or runtime.base.python):
        raise Unsupported(
            f"the charm has dependencies, and the Python of {runtime.base} is unknown",
            cure="pack the charm with charmcraft, or choose another base",
        )
    venv = Venv(needed, Interpreter(version, runtime.arch, portable), context.cache)
    has_own_index = any(is_index_setting(name) for name, _ in part.environment)
    install = _Builder(part, environment, version).install
    try:
        with failing_to(f"install part {quoted(part.name)}'s dependencies"):
            if needed.from_project and not python_allowed(needed.folder, version):
                raise wheels.WrongPython(python_constraint(needed.folder), version)
            # What a sandbox built depends on the rest of the charm, and is not shared with others.
            # Nor does what was built on the host's root serve once the base has an image.
            on_base, on_host = (environment.identity, True), (environment.identity, False)
            if venv.is_cached(on_base):
                return venv.files(context.progress, install, on_base)
            if not (has_own_index or venv.is_cached(on_host)):
                with contextlib.suppress(wheels.NoWheel):
                    return venv.files(context.progress)
            variant = on_base if environment.is_on_base else on_host
            return venv.files(context.progress, install, variant)
    except wheels.WrongPython as error:
        error.cure = runtime.cure or f"choose a base with that Python, in place of {runtime.base}"
        raise


@frozen
class _Builder:
    part: Part
    environment: Environment
    machines_version: str

    def install(self, needed: Requirements, version: str, arch: str, target: Path) -> None:
        environment = self.environment
        is_native = version == self.machines_version and arch == HOST_ARCH
        can_compile = is_native and environment.python is not None
        listed = wheels.listed_requirements(needed, version)
        if not (can_compile and environment.is_on_base):
            listed = self._with_prebuilt(listed)
        environment.prepare()
        if "git+" in listed + "".join(needed.pins):
            environment.install(["git"], self.part)
        scratch = Path(tempfile.mkdtemp(prefix=".install-", dir=environment.work))
        seen_as = environment.inside(scratch)
        arguments = [
            *wheels.install_arguments(needed, version, arch),
            *wheels.write_lists(listed, needed, scratch, seen_as),
            *(f"--target={seen_as}/venv", *wheels.QUIET),
        ]
        if overrides_no_binary(needed.folder):
            arguments.append(f"--config-file={HOME}/{UV_FILE}")
        preamble = in_folder(environment.inside(self._source_in(scratch))) + exports(self.part)
        command = f'{TOOLS}/uv {shlex.join(arguments)} --python="$GRIGRI_PYTHON"'
        self._run(preamble + command, version, can_compile=can_compile)
        files = tree.walk(tree.within(scratch / "venv", environment.work))
        tree.check(files)  # or the host would go on to write through a link that a build has left
        tree.write_folder(files, target, top=target.resolve())

    def _with_prebuilt(self, listed: str) -> str:
        for name, prebuilt in _PREBUILT.items():
            listed, count = re.subn(_PIN.format(name=name), rf"{prebuilt}\1", listed)
            if count:
                cause = f"it cannot be compiled for {self.environment.runtime.base} here"
                self.environment.context.warn(f"{prebuilt} takes the place of {name}: {cause}")
        return listed

    def _source_in(self, scratch: Path) -> Path:
        """The part's folder, copied to where the sandbox sees it unless it is there already."""
        if self.part.folder.is_relative_to(self.environment.work):
            return self.part.folder
        tree.write_folder(pulled_files(self.part.source_folder), scratch / "source", top=scratch)
        return scratch / "source" / self.part.subfolder

    def _run(self, script: str, version: str, *, can_compile: bool) -> None:
        """Most packages without a wheel are pure Python, so compilers come only after a failure."""
        asks_for_rust = "rustup" in str(self.part.spec.raw)
        has_compilers = has_rust = False
        while True:
            try:
                self.environment.run(script)
                return
            except CommandFailed as failure:
                error = wheels.uv_failure(failure.output, version)
                if isinstance(error, Unavailable):
                    raise error from None  # no compiler fixes a download
                said = wheels.one_line(failure.output)
                package = re.search(r"Failed to (?:download and )?build `([^`]+)`", said)
                compiles = package is not None and _COMPILING.search(said) is not None
                if package and compiles and not can_compile:
                    raise self._cannot_compile(package[1], version) from None
                needs_rust = asks_for_rust and not has_rust and bool(_RUST.search(said))
                declares = bool(self.part.build_packages)
                may_help = needs_rust or (not has_compilers and (compiles or declares))
                if not (package and can_compile and may_help):
                    error.cure = error.cure or failure.cure
                    raise error from None
            self.environment.prepare_compilers(self.part, rust=needs_rust)
            has_compilers, has_rust = True, has_rust or needs_rust

    def _cannot_compile(self, package: str, version: str) -> GrigriError:
        arch = self.environment.runtime.arch
        cause = f"{quoted(package)} has no wheel for Python {version} on {arch}"
        if arch != HOST_ARCH:
            return Unsupported(cause, cure=f"pack the charm on an {arch} host")
        cause += ", and the sandbox lacks that Python to compile it"
        return Unsupported(cause, cure=self.environment.image_cure)
