"""What a part asks to have installed, whichever way it says so. Nothing is resolved here."""

import re
from dataclasses import replace
from pathlib import Path

from grigri.charms.build.parts import Part
from grigri.charms.build.python.pyproject import PYPROJECT, read_toml, table
from grigri.charms.documents import read_text
from grigri.domain.errors import Invalid, quoted
from grigri.domain.frozen import frozen


@frozen
class Requirements:
    folder: Path
    files: tuple[str, ...] = ()  # requirements files, or a pyproject.toml
    packages: tuple[str, ...] = ()
    constraint_files: tuple[str, ...] = ()
    pins: tuple[str, ...] = ()
    lock_options: tuple[str, ...] | None = None  # for `uv export`, where uv.lock decides
    from_project: bool = False  # they are pyproject.toml's, whose Python version then holds too
    is_complete: bool = False  # a lock has named every package, so none is to be added

    def with_packages(self, *packages: str) -> "Requirements":
        is_complete = self.is_complete and not packages
        return replace(self, packages=(*self.packages, *packages), is_complete=is_complete)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The files whose content decides what is installed."""
        locked = () if self.lock_options is None else (PYPROJECT, "uv.lock")
        return (*self.files, *self.constraint_files, *locked)


def requirements_of(part: Part) -> Requirements | None:
    """None where there is nothing to install."""
    readers = {"charm": _charm, "python": _python, "uv": _uv, "poetry": _poetry}
    needed = readers[part.plugin](part)
    return needed if needed.inputs or needed.packages else None


def _charm(part: Part) -> Requirements:
    spec = part.spec
    packages = (
        *spec.texts("charm-python-packages"),
        *spec.texts("charm-binary-python-packages"),
        *_library_dependencies(part),
    )
    if named := spec.texts("charm-requirements"):
        needed = Requirements(part.folder, _stating(part.folder, named))
    else:
        needed = _discovered(part)
    return needed.with_packages(*packages)


def _discovered(part: Part) -> Requirements:
    folder = part.folder
    if (folder / "requirements.txt").is_file():
        return Requirements(folder, _stating(folder, ["requirements.txt"]))
    if not (folder / PYPROJECT).is_file():
        return Requirements(folder)
    return _poetry(part) if (folder / "poetry.lock").is_file() else _uv(part)


def _python(part: Part) -> Requirements:
    spec, folder = part.spec, part.folder
    named = spec.texts("python-requirements")
    needed = Requirements(folder, _stating(folder, named)) if named else _discovered(part)
    return replace(
        needed.with_packages(*spec.texts("python-packages")),
        constraint_files=_stating(folder, spec.texts("python-constraints")),
    )


def _uv(part: Part) -> Requirements:
    project = table(read_toml(part.folder / PYPROJECT), "project")
    options = (
        *(f"--extra={extra}" for extra in part.spec.texts("uv-extras")),
        *(f"--group={group}" for group in part.spec.texts("uv-groups")),
    )
    if (part.folder / "uv.lock").is_file():
        return Requirements(part.folder, lock_options=options, from_project=True, is_complete=True)
    if options:
        raise part.spec.invalid("uv-extras and uv-groups need a uv.lock", cure="run 'uv lock'")
    declares = project.get("dependencies") or "dependencies" in str(project.get("dynamic"))
    return Requirements(part.folder, (PYPROJECT,) if declares else (), from_project=True)


def _poetry(part: Part) -> Requirements:
    from grigri.charms.build.python.poetry import locked_packages

    packages, pins = locked_packages(part)
    return Requirements(
        part.folder, packages=packages, pins=pins, from_project=True, is_complete=not pins
    )


def _stating(folder: Path, names: list[str]) -> tuple[str, ...]:
    """Those of the files that hold more than comments."""
    return tuple(
        name for name in names if re.search(r"(?m)^[ \t]*[^#\s]", read_text(folder / name))
    )


def _library_dependencies(part: Part) -> list[str]:
    """The PYDEPS of the charm's libraries, read without running them."""
    own = part.folder.glob("lib/charms/*/v*/*.py")
    codes = {str(path.relative_to(part.folder)): path.read_bytes() for path in own}
    codes |= {path: entry.open().read() for path, entry in part.added.items()}
    packages: set[str] = set()
    for path, code in sorted(codes.items()):
        if b"PYDEPS" in code:
            packages.update(_pydeps(code, quoted(path)))
    return sorted(packages)


def _pydeps(code: bytes, source: str) -> list[str]:
    import ast

    # Only the assignment is parsed: the rest may be written for a newer Python than this one.
    start = re.search(rb"(?m)^PYDEPS\s*(?::[^=\n]+)?=\s*", code)
    if not start:
        return []
    lines = code[start.end() :].decode(errors="replace").splitlines()[:200]
    for length in range(1, len(lines) + 1):
        try:
            value = ast.literal_eval("\n".join(lines[:length]))
        except (SyntaxError, ValueError, TypeError):
            continue
        if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
            return list(value)
        break
    raise Invalid(f"{source}: PYDEPS must be a list of strings")
