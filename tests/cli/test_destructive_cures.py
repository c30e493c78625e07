"""A message that suggests a command which destroys data says so."""

import ast
import re
from pathlib import Path

import pytest

import grigri

SUGGESTS = re.compile(
    r"'grigri (kill-controller|destroy-controller|destroy-model|remove-machine|remove-unit"
    r"|remove-application|audit --fix)"
)
ADMITS = re.compile(r"\bdestroy(s|ed)?\b(?!-)")


def suggestions():
    for path in Path(grigri.__file__).parent.rglob("*.py"):
        if SUGGESTS.search(source := path.read_text()):
            for node in ast.walk(ast.parse(source)):
                is_message = isinstance(node, ast.Raise | ast.Assign | ast.Return)
                if is_message and SUGGESTS.search(text := ast.get_source_segment(source, node)):
                    yield f"{path.name}:{node.lineno}", text


@pytest.mark.slow
def test_every_suggestion_of_a_destructive_command_says_that_it_destroys():
    found = dict(suggestions())
    assert len(found) > 10
    assert [where for where, text in found.items() if not ADMITS.search(text)] == []
