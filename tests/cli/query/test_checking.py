"""Queries that are refused before any model is read."""

import pytest

from grigri.cli.query.checking import MAX_NESTED_LOOPS, checked
from grigri.cli.query.syntax import MAX_LENGTH, MAX_NESTING
from grigri.domain.errors import Invalid
from tests.support.queries import evaluate

# A query for an application, the column of its mistake, and some of what is said of that.
MISTAKES = [
    ("", 1, "it ends too soon"),
    ("life ==", 8, "it ends too soon; put an identifier"),
    ('life = "alive"', 6, 'unexpected "="; write =='),
    ("exposed & true", 9, "write &&"),
    ("exposed or true", 9, "write ||"),
    ("!exposed", 1, "write != or == false"),
    ("min-units > -1", 13, 'unexpected "-"'),
    ('life == "alive', 9, "this text has no end; close the quotes"),
    ("(exposed", 9, 'put an operator or ")" there'),
    ("()", 2, 'unexpected ")"'),
    ("exposed)", 8, 'unexpected ")"'),
    ("exposed; false", 10, "join conditions with && or ||"),
    ("exposed false", 9, "join conditions with && or ||"),
    ("workload-version == 1.2.3", 21, "put it in quotes"),
    ("9" * 20, 1, "is not a number"),
    ("true || stauts", 9, 'an application has no identifier "stauts"; did you mean "status"?'),
    ("status == blocked", 11, "put text in quotes, or use one of: name, life"),
    ("forEach(units, u => u.status)", 23, 'a unit has no identifier "status"; use one of'),
    ("forEach(units, u => true) && u", 30, 'no identifier "u"'),
    ("units.name", 7, 'there is no "name" in units'),
    ("name.1", 6, "put an identifier after the dot"),
    ("units[0]", 1, "this is units; it must be a map or a list"),
    ("forEach(machines, m => m.config[0])", 33, "this is a number; it must be text"),
    ('exposed == "true"', 9, "cannot compare true or false with text"),
    ("units == 2", 1, "this is units"),
    ("exposed < true", 1, "it must be a number or text"),
    ("name && true", 1, "this is text; it must be true or false"),
    ("foreach(units, u => true)", 1, 'there is no function "foreach"; did you mean "forEach"?'),
    ("len()", 1, "write len(VALUE)"),
    ("len(1)", 5, "this is a number"),
    ('int("x")', 5, '"x" is not a whole number'),
    ("startsWith(name, 1)", 18, "it must be text"),
    ("forEach(units, true)", 1, "write forEach(COLLECTION, NAME => CONDITION)"),
    ("forEach(name, u => true)", 9, "it must be applications or machines or units"),
    ("forEach(units, 1 => true)", 18, "put a name before it"),
    ('u => u.life == "dead"', 1, "a lambda is never run here"),
]


def refusal(query):
    with pytest.raises(Invalid) as raised:
        checked(query, "application")
    assert raised.value.cure
    return str(raised.value)


@pytest.mark.parametrize(("query", "column", "said"), MISTAKES)
def test_a_mistake_is_given_its_position_and_a_cure(query, column, said):
    assert refusal(query).startswith(f"invalid query at column {column}: ")
    assert said in refusal(query)


def test_a_query_of_several_lines_is_given_the_line_too():
    assert "at line 2, column 3: " in refusal("exposed &&\n  nothing")


def test_a_query_may_fill_its_length_with_conditions(model):
    query = "&&".join(["1<2"] * (MAX_LENGTH // 5)).ljust(MAX_LENGTH)
    assert evaluate(model, query).holds
    assert "is past 8192 characters" in refusal(f"{query} ")


@pytest.mark.parametrize(("before", "after"), [("(", ")"), ("print(", ")"), ("", "==true")])
def test_nesting_is_limited(model, before, after):
    def nested(levels):
        return f"{before * (levels - 1)}true{after * (levels - 1)}"

    assert evaluate(model, nested(MAX_NESTING)).holds
    for levels in (MAX_NESTING + 1, 1000):
        assert "nested past 64 levels" in refusal(nested(levels))


def test_loops_in_loops_are_limited(model):
    def nested(levels):
        return f"{'forEach(units, u => ' * levels}true{')' * levels}"

    assert evaluate(model, nested(MAX_NESTED_LOOPS), "application").holds
    assert "forEach is nested past 4 levels" in refusal(nested(MAX_NESTED_LOOPS + 1))
