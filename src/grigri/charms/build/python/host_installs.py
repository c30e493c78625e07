"""Whether uv may install a project's requirements on the host, where none of their code may run.

A project can make uv build a package, or write elsewhere, whatever the command line says. So only
the requirements and settings that are known to do neither pass. All others go to the sandbox.
"""

import re
from pathlib import Path
from typing import Any

from grigri.charms.build.python.pyproject import PYPROJECT, read_toml, table
from grigri.charms.build.python.requirements import Requirements
from grigri.charms.build.sandbox.settings import is_index_option
from grigri.charms.documents import read_text
from grigri.domain.errors import GrigriError

_ARCHIVE = r"[^;@]*\.(?:zip|whl|tar|t[bglx]z)\b"
_NAMED = re.compile(
    rf"(?!{_ARCHIVE}|.*\s-)\w[\w.-]*\s*(?:\[[\w,. -]*\]\s*)?"
    r"(?:[(<>=!~][^@/;]*|@\s*https?://[^\s#]+\.whl(?:#\w+=\w+)?\s*)?(?:;.*)?"
)
_OPTION = re.compile(
    r"(?:-[if]|--(?:(?:extra-)?index-url|find-links|trusted-host|only-binary))[ =]+\S+"
    r"|--(?:no-index|pre|prefer-binary|require-hashes)"
)
_INCLUDE = re.compile(r"(?:-[rc]|--requirement|--constraint)[ =]*([\w./-]+)")
_HARMLESS_SETTING = re.compile(
    r"(?:dev|constraint|override|build-constraint)-dependencies|(?:required-)?environments"
    r"|conflicts|default-groups|dependency-groups|link-mode|managed|package|prerelease"
    r"|required-version|resolution|sources|workspace"
)


def may_install_on_host(needed: Requirements, listed: str) -> bool:
    """`listed` are the requirements that are in none of the files."""
    folder, seen = needed.folder, set[Path]()
    files = (folder / name for name in (*needed.files, *needed.constraint_files))
    return (
        _are_plain("\n".join((listed, *needed.pins)), folder, seen)
        and all(_is_plain_file(file, seen) for file in files)
        and (overrides_no_binary(folder) or _has_harmless_settings(folder))
    )


def overrides_no_binary(folder: Path) -> bool:
    """Whether wheels are installed though the project has uv compile everything.

    That takes another config file, so it is not done where the project's own names an index.
    """
    tables = _settings_in(folder)
    if any(is_index_option(key) for settings in project_settings(folder) for key in settings):
        return False
    return any(settings.get("no-binary") in (True, [":all:"]) for settings in tables)


def project_settings(folder: Path) -> list[dict[str, Any]]:
    """All that uv may find, as it also looks in the folders above."""
    places = (folder.resolve(), *folder.resolve().parents)
    return [settings for place in places for settings in _settings_in(place) if settings]


def _are_plain(text: str, folder: Path, seen: set[Path]) -> bool:
    text = re.sub(r"(?m)(?:^|[ \t])#.*", "", text).replace("\\\n", " ")
    for line in re.sub(r"[ \t]--hash[ =]\S+", "", text).split("\n"):
        if include := _INCLUDE.fullmatch(line := line.strip()):
            if not _is_plain_file(folder / include[1], seen):
                return False
        elif line and not (_NAMED.fullmatch(line) or _OPTION.fullmatch(line)):
            return False
    return True


def _is_plain_file(file: Path, seen: set[Path]) -> bool:
    # A link's own includes are relative to where the link is.
    if (place := file.parent.resolve() / file.name) in seen:
        return True
    seen.add(place)
    if file.name == PYPROJECT:
        document = read_toml(file)
        project = table(document, "project")
        named = project.get("dependencies", [])
        is_static = "name" in project and not project.get("dynamic") and isinstance(named, list)
        has_sources = "sources" in table(document, "tool", "uv")
        return is_static and not has_sources and all(_NAMED.fullmatch(str(n)) for n in named)
    is_list = file.suffix not in (".py", ".cfg", ".toml")
    return is_list and _are_plain(read_text(file), file.parent, seen)


def _has_harmless_settings(folder: Path) -> bool:
    keys = {key for settings in project_settings(folder) for key in settings} - {"pip"}
    return all(is_index_option(key) or _HARMLESS_SETTING.fullmatch(key) for key in keys)


def _settings_in(folder: Path) -> list[dict[str, Any]]:
    """uv's tables. A file that cannot be read here counts as a setting that is unknown."""
    found = []
    for name, keys in (("uv.toml", ()), (PYPROJECT, ("tool", "uv"))):
        try:
            if (folder / name).is_file():
                settings = table(read_toml(folder / name), *keys)
                found += [settings, table(settings, "pip")]
        except GrigriError:
            found.append({name: None})
    return found
