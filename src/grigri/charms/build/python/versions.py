"""Which versions of Python a source folder's lock file or pyproject.toml allows."""

import re
from pathlib import Path

from grigri.charms.build.python.pyproject import PYPROJECT, read_toml, table
from grigri.charms.documents import read_text
from grigri.domain.errors import Invalid, quoted

_PATCHES = range(40)  # only a machine's minor version is known, so any patch release counts


def python_allowed(folder: Path, version: str) -> bool:
    """Whether the project runs on a minor version such as "3.11". One that names none does."""
    constraint = python_constraint(folder)
    if not constraint:
        return True
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        choices = [SpecifierSet(_standard(each)) for each in re.split(r"\|\|?", constraint)]
    except InvalidSpecifier:
        cause = f"the project's Python version {quoted(constraint)} is invalid"
        raise Invalid(cause, cure='write it like ">=3.10"') from None
    return any(f"{version}.{patch}" in choice for choice in choices for patch in _PATCHES)


def python_constraint(folder: Path) -> str:
    """As the project writes it, such as ">=3.12" or "^3.10". Empty if it has none."""
    lock = read_text(folder / "uv.lock") if (folder / "uv.lock").is_file() else ""
    if locked := re.search(r'(?m)^requires-python = "(.*)"', lock):
        return locked[1]
    if not (folder / PYPROJECT).is_file():
        return ""
    document = read_toml(folder / PYPROJECT)
    poetry = table(document, "tool", "poetry", "dependencies").get("python")
    return str(poetry or table(document, "project").get("requires-python") or "")


def _standard(constraint: str) -> str:
    """Poetry's carets, tildes and bare versions, as PEP 440 specifiers."""
    clauses = []
    for operator, version in re.findall(r"([<>=!~^]*)\s*([^\s,<>=!~^]+)", constraint):
        major, minor = version.split(".")[0], ".".join(version.split(".")[:2])
        if operator in ("^", "~"):
            clauses += [f">={version}", f"=={major if operator == '^' else minor}.*"]
        elif version != "*":
            clauses.append(operator + version if operator else f"=={version.removesuffix('.*')}.*")
    return ",".join(clauses)
