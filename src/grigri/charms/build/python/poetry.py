"""What `poetry export` would give, read from poetry.lock without Poetry."""

import re
from collections.abc import Iterator
from typing import Any

from grigri.charms.build.parts import Part
from grigri.charms.build.python.pyproject import PYPROJECT, read_toml, table
from grigri.domain.errors import Invalid, quoted

_ARGUMENTS = "poetry-export-extra-args"
_VALUED = ("--only", "--with", "--without", "--extras", "-E")
_WITHOUT_EFFECT = ("--without-hashes", "--without-urls", "--with-credentials")


def locked_packages(part: Part) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Every package with its version or, from an older lock, those it names and pins for all."""
    document = read_toml(part.folder / PYPROJECT)
    if not (part.folder / "poetry.lock").is_file():
        raise part.spec.invalid("the poetry plugin needs a poetry.lock", cure="run 'poetry lock'")
    lock = read_toml(part.folder / "poetry.lock")
    try:
        groups, extras = _selection(part, document, lock)
        packages = lock.get("package", ())
        pins = tuple(_pin(package, groups, extras) for package in packages)
        if not all("groups" in package for package in packages):
            return tuple(_named(document, lock, groups, extras)), pins
        # Since Poetry 2 the lock says which groups need a package, and where.
        wanted = (groups.intersection(package["groups"]) for package in packages)
        return tuple(pin for pin, needed in zip(pins, wanted, strict=True) if needed), ()
    except (AttributeError, KeyError, TypeError):
        cause = "poetry.lock or pyproject.toml is malformed"
        raise Invalid(cause, cure="run 'poetry lock'") from None


def _selection(part: Part, document: Any, lock: Any) -> tuple[set[str], set[str]]:
    """The groups and the extras to install."""
    given: dict[str, set[str]] = {option: set() for option in _VALUED}
    known = {
        "main",
        *table(document, "tool", "poetry", "group"),
        *table(document, "dependency-groups"),
    }
    words = iter(part.spec.texts(_ARGUMENTS))
    for word in words:
        option, _, value = word.replace(" ", "=", 1).partition("=")
        if option in _VALUED:
            given[option].update(re.split(r"[, ]+", value or next(words, "")))
        elif option == "--all-groups":
            given["--with"] |= known
        elif option == "--all-extras":
            given["--extras"].update(lock.get("extras", ()))
        elif option not in _WITHOUT_EFFECT:
            raise part.spec.invalid(f"grigri does not support {quoted(option)}", _ARGUMENTS)
    added = {"main", *part.spec.texts("poetry-with"), *given["--with"]}
    groups = given["--only"] or added - given["--without"]
    if unknown := sorted(groups - known - {"dev"}):
        raise part.spec.invalid(f"{PYPROJECT} has no group {quoted(unknown[0])}")
    return groups, given["--extras"] | given["-E"]


def _named(document: Any, lock: Any, groups: set[str], extras: set[str]) -> Iterator[str]:
    poetry = table(document, "tool", "poetry")
    if "main" in groups:
        yield from map(str, table(document, "project").get("dependencies", ()))
    for extra in sorted(extras):
        yield from lock["extras"][extra]
    for group in sorted(groups):
        place = poetry if group == "main" else table(poetry, "group", group)
        for name, spec in table(place, "dependencies").items():
            if name != "python" and (requirement := _requirement(name, spec)):
                yield requirement


def _requirement(name: str, spec: Any) -> str | None:
    if not isinstance(spec, dict):
        return name
    if spec.get("optional"):
        return None
    extras = f"[{','.join(spec['extras'])}]" if spec.get("extras") else ""
    return name + extras + (f" ; {spec['markers']}" if spec.get("markers") else "")


def _pin(package: dict[str, Any], groups: set[str], extras: set[str]) -> str:
    source = package.get("source", {})
    pin = f"=={package['version']}"
    if source.get("type") == "git":
        inside = f"#subdirectory={source['subdirectory']}" if "subdirectory" in source else ""
        pin = f" @ git+{source['url']}@{source['resolved_reference']}{inside}"
    elif source.get("type") in ("url", "directory", "file"):
        pin = f" @ {'' if source['type'] == 'url' else './'}{source['url']}"
    marker = _marker(package, groups, extras)
    return f"{package['name']}{pin}" + (f" ; {marker}" if marker else "")


def _marker(package: dict[str, Any], groups: set[str], extras: set[str]) -> str:
    markers = package.get("markers", "")
    if isinstance(markers, dict):
        each = [markers.get(group) for group in package.get("groups", ["main"]) if group in groups]
        markers = " or ".join(f"({marker})" for marker in each) if all(each) else ""

    def decide(test: re.Match[str]) -> str:
        holds = (test[2] in extras) == (test[1] == "==")
        return f'python_version {">=" if holds else "<"} "0"'

    return re.sub(r'extra ([=!]=) "([^"]*)"', decide, markers)
