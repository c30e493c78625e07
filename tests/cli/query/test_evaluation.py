"""What queries give for a model."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grigri.cli.query.scopes import SCOPES
from grigri.domain.errors import Invalid
from tests.support.queries import evaluate

TRUE = """
true
TRUE;
false || true
1 >= 0 && 0 <= 1 && 1 <= 1
(1 == 1) && (1 > 0)
"a" == 'a' && "a" < "b" && "10" < "9"
'say "no"' != ""
1.5 > 1.25 && 2. == 2
true || false && false
1 < 2 == true
(1 == 1) != (1 == 2)
"text"
1
units
len("é") == 2 && len(units) == 5 && len(config) > 10
int("-3") < int("+02")
startsWith(name, "def") && endsWith(name, "ult")
print(true)
config["name"] == name
config["automatically-retry-hooks"] == true
config["name"] != 1
config == config
true || config["absent"] == 1
forEach(units, _ => true)
forEach(units, (u) => u."life" == "alive")
forEach(units, u => false; true)
forEach(units, name => name.life == life)
forEach(applications, a => forEach(a.units, u => u.application == a.name))
forEach(applications, a => forEach(a.machines, m => len(a.units) > 0 && m.life == "alive"))
forEach(units, u => forEach(u.machines, m => m.id == u.machine-id))
"""
FALSE = """
false
true && false
false || false
1 < 0 || 1 <= 0 || 1 == 0 || 0 > 1 || 0 >= 1
(true || false) && false
""
0
0.5
startsWith(name, "ult") || endsWith(name, "def")
config["name"] < 1 || config["name"] >= 1
config["automatically-retry-hooks"] == 1
false && config["absent"] == 1
forEach(units, u => true; false)
forEach(units, u => u.subordinate)
"""


@pytest.mark.parametrize("query", TRUE.strip().splitlines())
def test_a_query_holds(model, query):
    assert evaluate(model, query).holds is True


@pytest.mark.parametrize("query", FALSE.strip().splitlines())
def test_a_query_does_not_hold(model, query):
    assert evaluate(model, query).holds is False


@pytest.mark.parametrize(
    ("kind", "name", "query"),
    [
        ("model", "default", 'status=="available" && is-controller==false && len(machines)==3'),
        ("application", "db", "exposed==false && min-units==0 && len(machines)==2"),
        ("application", "sidecar", "subordinate && len(units)==2 && len(machines)==2"),
        ("unit", "sidecar/0", 'subordinate && startsWith(principal, "db/") && len(machines)==1'),
        ("unit", "plain/0", 'machine-id=="0/lxd/0" && application=="plain" && principal==""'),
        ("machine", "0", 'status==agent-status && supported-containers[0]=="lxd"'),
        ("machine", "0/lxd/0", 'container-type=="lxd" && len(supported-containers)==0'),
    ],
)
def test_identifiers_have_the_models_values(model, kind, name, query):
    assert evaluate(model, query, kind, name).holds


@pytest.mark.parametrize("kind", SCOPES)
def test_every_identifier_has_its_declared_type_and_is_documented(model, kind):
    page = (Path(__file__).parents[3] / "docs/reference/queries.md").read_text()
    (row,) = re.findall(rf"^\| {kind} \|.*", page, re.MULTILINE)
    assert sorted(re.findall(r"`([a-z-]+)`", row)) == sorted(SCOPES[kind])
    held = {"text": str, "a number": int, "true or false": bool, "a list": list, "a map": dict}
    for entity in model.all(kind):
        for name, identifier in SCOPES[kind].items():
            assert type(entity.value(name)) is held.get(identifier.type.description, tuple), name


@pytest.mark.parametrize(
    ("kind", "query", "said"),
    [
        ("model", 'config["absent"]', 'column 7: there is no key "absent"'),
        ("model", 'config["name"] && true', "this is text; it must be true or false"),
        ("model", 'config["name"][0]', "this is text; it must be a map or a list"),
        ("model", 'len(config["automatically-retry-hooks"])', "this is true or false"),
        ("model", "int(name)", 'column 5: "default" is not a whole number'),
        ("machine", "supported-containers[2]", "there is no item 2 in a list of 2"),
        ("machine", "supported-containers[0.5]", "there is no item 0.5"),
    ],
)
def test_a_mistake_that_only_the_values_show_is_refused(model, kind, query, said):
    with pytest.raises(Invalid, match=said):
        evaluate(model, query, kind)


def test_the_summary_has_what_was_read(model):
    query = 'name=="db" && forEach(units, u => u.life=="alive") || exposed'
    assert evaluate(model, query, "application").summary() == {
        "properties": {"name": "db", "units": {}},
        "units": {"db/0": {"life": "alive"}, "db/1": {"life": "alive"}},
    }


def test_the_findings_leave_out_the_members_that_passed_and_other_settings(model):
    query = 'config["name"]=="default" && forEach(units, u => u.machine-id=="0")'
    assert evaluate(model, query).findings() == [
        'config["name"] is "default"',
        "len(units) is 5",
        'machine-id of unit db/1 is "1"',
    ]


def test_print_gives_each_value_as_text(model):
    query = "print(exposed) || forEach(print(units), u => print(u); print(len(u.name)))"
    printed = ["false", '["db/0", "db/1"]', "db/0", "4", "db/1", "4"]
    assert evaluate(model, query, "application").printed == printed


def joined(parts, operators):
    return st.tuples(parts, st.sampled_from(operators), parts).map(" ".join)


COMPARISONS = ["==", "!=", "<", "<=", ">", ">="]
CONDITIONS = st.recursive(
    st.sampled_from(["True", "False"])
    | joined(st.sampled_from(["0", "1", "2", "1.5", "10"]), COMPARISONS)
    | joined(st.text("ab1 ", max_size=2).map(repr), COMPARISONS),
    lambda inner: (
        joined(inner, ["&&", "||"])
        | inner.map("({})".format)
        | joined(inner.map("({})".format), ["==", "!="])
    ),
    max_leaves=12,
)


@given(CONDITIONS)
def test_operators_bind_and_compare_as_pythons_do(model, query):
    assert evaluate(model, query).holds is eval(query.replace("&&", "and").replace("||", "or"))


@given(st.sampled_from(["name", "machine-id", "principal"]), st.text("0dbs/1", max_size=4))
def test_for_each_holds_just_when_the_condition_holds_for_every_member(model, name, text):
    each = [evaluate(model, f"{name} >= '{text}'", "unit", u.name).holds for u in model.all("unit")]
    assert evaluate(model, f"forEach(units, u => u.{name} >= '{text}')").holds is all(each)
