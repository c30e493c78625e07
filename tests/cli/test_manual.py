"""The manual is current: its links, and the files, modules and commands that it names, exist."""

import pkgutil
import re
from pathlib import Path

import pytest

from grigri.cli import catalog
from grigri.cli.command import GLOBAL_FLAGS
from grigri.cli.reference import reference
from grigri.clouds import libcloud_base, protocol

ROOT = Path(__file__).parents[2].resolve()
SOURCE = ROOT / "src/grigri"
README = ROOT / "README.md"
CHANGELOG = ROOT / "CHANGELOG.md"
COMMANDS = ROOT / "docs/reference/commands.md"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
# The changelog also names what has gone, and the reference is generated.
WRITTEN = [page for page in PAGES if page not in (CHANGELOG, COMMANDS)]
PACKAGES = "|".join(path.parent.name for path in SOURCE.glob("*/__init__.py"))


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def links(page):
    found = re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text())
    return {((page.parent / (path or page.name)).resolve(), anchor) for path, anchor in found}


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def code_of(page):
    """Its shell blocks and its inline code."""
    text = page.read_text()
    blocks = re.findall(r"^```(?:sh|console)\n(.*?)^```", text, re.M | re.S)
    return "\n".join([*blocks, *re.findall(r"`grigri [^`\n]+`", text)])


def test_the_command_reference_is_current():
    assert COMMANDS.read_text() == reference(), "run 'make docs'"


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {path for path, _ in links(README)} == {README}


@each(PAGES)
def test_every_link_leads_to_a_file_or_a_heading(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path), path


@each(WRITTEN)
def test_the_files_and_modules_that_a_page_names_exist(page):
    text = page.read_text()
    for path in re.findall(rf"`((?:{PACKAGES})/[\w/.]*(?:/|\.py))`", text):
        assert (SOURCE / path).exists()
    for path in re.findall(r"`((?:src/grigri|tests|benchmarks)/[\w/.]*(?:/|\.py))`", text):
        assert (ROOT / path).exists()
    dotted = re.findall(r"(?:`|from |-m )((?:grigri|tests|benchmarks)(?:\.\w+)+)", text)
    for name in set(dotted) - set(re.findall(r'entry-points\."(.+)"', text)):
        path = (ROOT / "src" if name.startswith("grigri") else ROOT) / name.replace(".", "/")
        assert path.is_dir() or path.with_suffix(".py").exists() or pkgutil.resolve_name(name)


@each(WRITTEN)
def test_the_commands_that_a_page_shows_exist_with_their_flags(page):
    shown = re.findall(r"(?:^|^\$ |`)grigri ([a-z-]+)([^`#|&>\n]*)", code_of(page), re.M)
    for name, rest in shown:
        command = catalog.load(name)
        known = {each for flag in (*command.flags, *GLOBAL_FLAGS) for each in flag.names}
        assert set(re.findall(r" --([\w-]+)", rest.partition(" -- ")[0])) <= known, name + rest


def test_the_plug_in_page_names_every_public_type():
    page = (ROOT / "docs/clouds/cloud-plug-ins.md").read_text()
    assert {*protocol.__all__, *libcloud_base.__all__} - set(re.findall(r"`(\w+)", page)) == set()
