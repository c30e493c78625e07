import _json
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from grigri.wire import plain_json

VALUES = [
    None,
    10**30,
    -0.1,
    float("inf"),
    'a "b"\n\x00 é \U0001f600 \ud800',
    {"a": [1, {"b": ()}, True], 2: {}},
]


@pytest.mark.parametrize("value", VALUES, ids=ascii)
def test_it_writes_and_reads_as_json_does_without_importing_it(value, monkeypatch):
    monkeypatch.setitem(sys.modules, "json", None)
    text = plain_json.dumps(value)
    assert text == json.dumps(value, separators=(",", ":"))
    assert plain_json.loads(text.encode()) == json.loads(text)


@pytest.mark.parametrize("function", ["make_encoder", "make_scanner"])
def test_a_python_whose_private_functions_differ_costs_only_speed(function, monkeypatch):
    monkeypatch.setattr(plain_json, "_json", SimpleNamespace(**vars(_json) | {function: None}))
    assert plain_json.dumps(plain_json.loads(b'{"a": [1, null]}')) == '{"a":[1,null]}'


def test_white_space_and_utf8_are_read():
    assert plain_json.loads(' ["é"]\n'.encode()) == plain_json.loads('["é"]'.encode()) == ["é"]


def test_what_is_not_json_is_not_written():
    with pytest.raises(TypeError, match="type set"):
        plain_json.dumps([{1}])


def test_bad_text_is_a_value_error_though_json_was_not_imported():
    script = """
from grigri.wire.plain_json import loads
for text in (b'{"a" 1}', b'', b'1 2', b'"\\xff"'):
    try:
        loads(text)
    except ValueError:
        print("refused")
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"refused"] * 4
