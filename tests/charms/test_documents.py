import contextlib
import importlib
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from grigri.charms import documents
from grigri.charms.documents import ParsedYaml, load_yaml, read_text, read_yaml
from grigri.domain.errors import Invalid, NotFound


@pytest.fixture(autouse=True, scope="module", params=["default parser", "pure Python parser"])
def parser(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "pure Python parser":
            patch.delattr(yaml, "CSafeLoader")
        importlib.reload(documents)
        yield
    importlib.reload(documents)


def load(text):
    return load_yaml(text, source="f.yaml")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("~", None),
        ("yes", True),
        ("Off", False),
        ("'yes'", "yes"),
        ("1_000", 1000),
        ("0x1f", 31),
        ("0755", 0o755),
        ("01182252", "01182252"),
        ("1e3", 1000.0),
        ("22:22", "22:22"),
        ("1.2.3", "1.2.3"),
        ("2024-01-02", "2024-01-02"),
        ("2024-13-45 10:00:00", "2024-13-45 10:00:00"),
        (".nan", ".nan"),
        ("1e999", "1e999"),
        ("=", "="),
        ("!!str 5", "5"),
        ("! 5", "5"),
        ("!!float 5", 5.0),
        ("!!binary aGk=", "hi"),
        ("9" * 5000, "9" * 5000),
    ],
    ids=lambda each: str(each)[:20],
)
def test_scalars_resolve_to_json_values(text, value):
    loaded = load(f"key: {text}")["key"]
    assert (loaded, type(loaded)) == (value, type(value))


def test_keys_stay_text_as_written():
    assert load("0: a\non: b\n1.10: c") == {"0": "a", "on": "b", "1.10": "c"}


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later():
    loaded = load("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}")
    assert loaded["c"] == {"x": 3, "y": 1, "z": 2}


def test_an_alias_is_a_copy():
    loaded = load("a: &a [1]\nb: *a")
    loaded["a"].append(2)
    assert loaded["b"] == [1]


def test_an_anchor_may_be_defined_again():
    assert load("[&a 1, *a, &a [*a], *a]") == [1, 1, [1], [1]]


def test_documents_are_read_in_order():
    assert ParsedYaml("a: 1\n---\nb: 2\n", source="f").documents() == [{"a": 1}, {"b": 2}]


def test_comments_and_a_trailing_separator_are_no_document():
    assert load("# nothing\n") is None
    assert load("---\na: 1\n---\n") == {"a": 1}


def nested_aliases(width, levels):
    return "a0: &a0 [x]\n" + "".join(
        f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * width)}]\n" for n in range(levels)
    )


REFUSALS = {
    'line 3: key "a" appears twice': "a: 1\nb: 2\na: 3",
    "line 2: invalid YAML.*not tabs": "a:\n\tb: 1",
    "line 1: invalid YAML": "a: b: c",
    "line 1: nested deeper than the limit of 64": "[" * 100_000,
    "line 64: nested deeper": nested_aliases(1, 70),
    "limit of 200000 values": nested_aliases(60, 9),
    "aliases expanded, is larger": f"a: &a {'x' * 10_000}\nb: [{'*a,' * 500}]",
    "larger than the limit of 4 MiB": "#" * (4 * 2**20 + 1),
    "no earlier, finished anchor": "a: &a [*a]",
    "a key is a list or a mapping": "a: {{ template }}",
    "unsupported tag": "a: !!python/object/apply:os.getcwd []",
    'cannot read "x" as "int"': "a: !!int x",
    'line 2: cannot read "b" as "!z"': "a: 1\n!z b: 2",
    "line 2: character": "a: 1\nb: \x1b",
    "line 1: .*(escape|UTF-8)": r'a: "\ud800"',
    "line 1: .*(escape|Unicode)": r'a: "\UFFFFFFFF"',
    "holds 2 YAML documents": "a: 1\n---\nb: 2",
    "merge only mappings": "<<: 5",
}


@pytest.mark.parametrize("message", REFUSALS)
@pytest.mark.slow
def test_a_refusal_is_one_line_that_names_the_source(message):
    with pytest.raises(Invalid, match=message) as refusal:
        load(REFUSALS[message])
    assert str(refusal.value).startswith("f.yaml")
    assert str(refusal.value).isprintable()


@given(st.text("ab1 \n\t:-[]{},&*!<'\"#|>?%.\\_e", max_size=30))
def test_any_text_gives_json_or_a_refusal(text):
    with contextlib.suppress(Invalid):
        value = load(text)
        assert json.loads(json.dumps(value, allow_nan=False)) == value


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path, encoding):
    (tmp_path / "f").write_bytes("\ufeffa: |\r\n  é\r\n  x\r\n".encode(encoding))
    assert read_yaml(tmp_path / "f") == {"a": "é\nx\n"}


@pytest.mark.parametrize("read", [read_text, read_yaml])
def test_another_encoding_is_refused_with_its_line(tmp_path, read):
    (tmp_path / "f").write_bytes("a: 1\nb: é".encode("latin-1"))
    with pytest.raises(Invalid, match="line 2: not UTF-8"):
        read(tmp_path / "f")


def test_text_other_than_yaml_is_utf8(tmp_path):
    (tmp_path / "f").write_bytes("é\r\n".encode("utf-8-sig"))
    assert read_text(tmp_path / "f") == "é\n"
    (tmp_path / "f").write_bytes("é\r\n".encode("utf-16"))
    with pytest.raises(Invalid, match="line 1: not UTF-8 text"):
        read_text(tmp_path / "f")


def test_a_missing_file_and_a_folder_are_told_apart(tmp_path):
    with pytest.raises(NotFound):
        read_text(tmp_path / "absent")
    with pytest.raises(Invalid, match="Is a directory"):
        read_text(tmp_path)


def test_one_parse_can_be_read_in_several_ways():
    parsed = ParsedYaml("a: &mode [0644]\nb: *mode\n", source="f")
    assert parsed.document(as_written=True) == {"a": ["0644"], "b": ["0644"]}
    assert parsed.document(is_text=lambda keys: keys == ("b",)) == {"a": [420], "b": ["0644"]}
    assert (parsed.document(), parsed.keys_with_anchors) == ({"a": [420], "b": [420]}, {"a"})
