import pytest

from grigri.domain.charm import Option
from grigri.domain.config import coerce_option, effective_config, parse_settings
from grigri.domain.errors import Invalid

OPTIONS = {"port": Option("int", 80), "greeting": Option("string"), "tls": Option("boolean", True)}
SECRET = "secret:9m4e2mr0ui3e8a215n4g"


@pytest.mark.parametrize(
    ("kind", "given", "value"),
    [
        ("string", "007", "007"),
        ("string", "", ""),
        ("int", "-010", -10),
        ("int", 2**63 - 1, 2**63 - 1),
        ("float", "1e3", 1000.0),
        ("float", 2, 2.0),
        ("boolean", "T", True),
        ("boolean", "0", False),
        ("boolean", False, False),
        ("secret", SECRET, SECRET),
        ("secret", "", ""),
    ],
)
def test_a_value_takes_the_options_type(kind, given, value):
    coerced = coerce_option("key", Option(kind), given)
    assert (coerced, type(coerced)) == (value, type(value))


@pytest.mark.parametrize(
    ("kind", "given"),
    [
        *(("string", given) for given in (5, True, ["a"], "\udc80")),
        *(("int", given) for given in ("", "1.0", "1_0", " 1", "\u0663", True, 1.5, 2**63)),
        *(("float", given) for given in ("nan", "inf", "1e999", float("nan"), True, 10**400)),
        *(("boolean", given) for given in ("yes", "", 1)),
    ],
    ids=lambda each: ascii(each)[:12],
)
def test_a_value_of_another_type_is_refused(kind, given):
    with pytest.raises(Invalid, match=f'^option "key" expected {kind}, got '):
        coerce_option("key", Option(kind), given)


def test_a_refusal_shows_the_value_unless_it_may_be_a_secret():
    with pytest.raises(Invalid, match='got "eighty"'):
        coerce_option("port", Option("int"), "eighty")
    with pytest.raises(Invalid) as refusal:
        coerce_option("password", Option("secret"), "hunter2")
    assert "hunter2" not in str(refusal.value)


def test_none_resets_a_setting():
    assert parse_settings(OPTIONS, {"port": "81", "tls": None}) == {"port": 81, "tls": None}


@pytest.mark.parametrize(
    ("name", "cure"), [("Greting", 'did you mean "greeting"?'), ("zzz", '"port", "tls"')]
)
def test_an_unknown_key_is_refused_with_what_would_do(name, cure):
    with pytest.raises(Invalid, match=f'unknown option "{name}"') as refusal:
        parse_settings(OPTIONS, {name: None})
    assert refusal.value.cure.endswith(cure)


def test_hooks_see_settings_over_defaults_and_no_unset_option():
    settings = {"tls": False, "port": None, "dropped": 1}
    assert effective_config(OPTIONS, settings) == {"port": 80, "tls": False}
