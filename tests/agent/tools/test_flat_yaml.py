"""The quick reader of settings, against PyYAML."""

import json
import random

import pytest
import yaml

from grigri.agent.tools.flat_yaml import read_flat_mapping
from grigri.agent.tools.formats import _parse_yaml, parse_settings
from grigri.domain.errors import Invalid
from tests.support.work import work_of

PIECES = (
    *("a", "word ", "x" * 40, " ", "  ", "\n", "\n\n", "\n  ", "'", "''", '"', "\\", ":", ": "),
    *("#", " #", "-", "- ", "? ", "---", "...", "{", "[", ",", "&a", "*a", "!", "|", ">", "%", "~"),
    *("null", "1", "0644", "yes", "é", "\xa0", "\x85", "\u2028", "😀", "\t", "\r", "\0", "\x1b"),
    *("\\n", "\\x4", "\\u00e9", "\\U00110000", "\\ ", "\\\n", "\\0", "\\/", "\nb: ", "<<"),
)


def text_of(chance, most):
    return "".join(chance.choices(PIECES, k=chance.randrange(most)))


def test_it_reads_whatever_values_charm_helpers_dumps():
    chance = random.Random(1)
    for _ in range(300):
        settings = {key: text_of(chance, 20) for key in ("a", "b-c_d.e", "1", "null", "a b")}
        assert read_flat_mapping(yaml.safe_dump(settings | {"z": None})) == settings | {"z": ""}


@pytest.mark.slow
def test_it_agrees_with_pyyaml_or_gives_up():
    chance, agreed = random.Random(2), 0
    for _ in range(20_000):
        quote, key = chance.choice(("", "'", '"')), chance.choice(("a", text_of(chance, 3)))
        end = chance.choice(("", "\n", " \n\n", "\nz: 1\n"))
        text = f"{key}: {quote}{text_of(chance, 6)}{quote}{end}"
        if (found := read_flat_mapping(text)) is not None:
            assert found == _parse_yaml(text), text
            agreed += 1
    assert agreed > 2000


@pytest.mark.parametrize("value", ["QUJD", "a word ", json.dumps({"a": "b c"}), "line\n", "é \t"])
@pytest.mark.parametrize("size", [1000, 10_000])
def test_a_large_value_takes_no_call_for_each_character(value, size):
    settings = {"key": value * (size // len(value))}
    content = yaml.safe_dump(settings).encode()
    assert parse_settings(content) == settings
    assert work_of(lambda: parse_settings(content))["calls"] < 100 + 4 * content.count(b"\n")


def test_an_escape_past_unicode_is_refused():
    with pytest.raises(Invalid, match="not valid YAML"):
        parse_settings(rb'a: "\U00110000"')
