"""How hook tools spell values. The expected texts are what Juju 3.6 prints."""

import json

import pytest
import yaml

from grigri.agent.tools.formats import Fields, Timestamp
from grigri.agent.tools.output import render


@pytest.mark.parametrize(
    ("value", "form", "text"),
    [
        (1.0, "smart", "1"),
        (0.5, "smart", "0.5"),
        (False, "smart", "False"),
        (["a", "b"], "smart", "a\nb"),
        (("a", 1), "smart", "- a\n- 1"),
        ({"b": 1.0, "a": None}, "json", '{"a":null,"b":1}'),
        ("a <b> & é", "json", r'"a \u003cb\u003e \u0026 é"'),
        (Fields(b=1, a=2), "json", '{"b":1,"a":2}'),
        (Fields(b=1, a=2), "yaml", "b: 1\na: 2"),
        ({"k10": "a", "k9": "a", "n": "y"}, "yaml", 'k9: a\nk10: a\n"n": "y"'),
        ({"lines": "a\nb\n"}, "yaml", "lines: |\n  a\n  b"),
        ("a\nb", "yaml", "|-\n  a\n  b"),
        ("", "yaml", '""'),
        ("010", "yaml", '"010"'),
        ("a: b", "yaml", "'a: b'"),
        ("2020-01-01", "yaml", '"2020-01-01"'),
        (Timestamp("2090-01-01T00:00:00Z"), "yaml", "2090-01-01T00:00:00Z"),
        ([], "yaml", "[]"),
    ],
)
def test_a_value_is_spelled_as_in_juju(value, form, text):
    assert render(value, form) == f"{text}\n"


@pytest.mark.parametrize(
    "text", ["=", "<<", "1.", "a \nb", "a\n\n", "\n", " a\nb", "a\r\n", "\x01"]
)
def test_awkward_text_is_read_back_whole(text):
    for value in (text, {text: text, "z": text}):
        assert yaml.safe_load(render(value, "yaml")) == json.loads(render(value, "json")) == value
