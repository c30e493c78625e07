"""The manual is current, and its pages lead to each other."""

import re
from pathlib import Path

from grigri.cli.reference import reference

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = sorted(ROOT.glob("docs/**/*.md"))


def links(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text())
    return {(page.parent / target).resolve() for target in targets}


def test_the_command_reference_is_current():
    assert (ROOT / "docs/reference/commands.md").read_text() == reference(), "run 'make docs'"


def test_the_readme_leads_to_every_page():
    assert {page.resolve() for page in PAGES} - links(README) == set()


def test_every_link_leads_to_a_file():
    assert [link for page in (README, *PAGES) for link in links(page) if not link.exists()] == []
