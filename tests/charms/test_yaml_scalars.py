import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from grigri.charms.documents import load_yaml
from grigri.charms.yaml_scalars import QuotingDumper


def dump(value):
    return yaml.dump({"key": value}, Dumper=QuotingDumper)


@given(st.text("+-._019abefxoE:", max_size=6))
@example("1e3")
@example("0o17")
@example("0_x1")
@example("-.5")
def test_text_that_looks_like_a_number_comes_back_as_text(text):
    assert load_yaml(dump(text), source="f.yaml") == yaml.safe_load(dump(text)) == {"key": text}


@pytest.mark.parametrize("text", ["y", "N", "0189", "0X1F"])
def test_what_only_juju_would_misread_is_quoted_too(text):
    assert dump(text) == f"key: '{text}'\n"


@pytest.mark.parametrize("value", ["10.0.0.1", "3.6.1", "1-9", "8G", 1000, 1.5])
def test_nothing_else_is_quoted(value):
    assert dump(value) == f"key: {value}\n"
