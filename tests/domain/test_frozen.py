import dataclasses
import importlib
import inspect
import pkgutil
from dataclasses import FrozenInstanceError, dataclass, field

import msgspec
import pytest

from grigri import wire
from grigri.domain.frozen import frozen


@pytest.fixture
def unused():
    @frozen
    class Login:
        user: str
        password: str = field(default="", repr=False)
        groups: tuple[str, ...] = field(default_factory=tuple)

    return Login


def test_no_method_is_compiled_until_it_is_needed(unused):
    def compiled():
        return {name for name, value in vars(unused).items() if inspect.isfunction(value)}

    assert compiled() == set()
    login = unused("ann")
    assert "__init__" in compiled() and "__eq__" not in compiled()
    assert login == unused("ann", "", ()) != unused("bob")


def test_a_class_keeps_the_methods_that_it_defines():
    @frozen
    class Secret:
        text: str
        note: str = field(default="", compare=False)

        def __repr__(self):
            return "hidden"

    assert repr(Secret("a")) == "hidden"
    assert len({Secret("a", "one"), Secret("a", "two"), Secret("b")}) == 2


def test_an_instance_is_a_value_that_cannot_change(unused):
    login = unused("ann", "secret")
    assert repr(login).endswith("Login(user='ann', groups=())")
    assert {login, dataclasses.replace(login)} == {login}
    with pytest.raises(FrozenInstanceError):
        login.user = "bob"


def test_an_unused_class_can_be_decoded_into(unused):
    assert msgspec.json.decode(b'{"user": "ann"}', type=unused) == unused("ann")


@pytest.mark.parametrize("decorator", [frozen, dataclass(frozen=True)])
def test_a_subclass_has_the_fields_of_its_unused_base(unused, decorator):
    @decorator
    class Session(unused):
        token: str = ""

    assert dataclasses.astuple(Session("ann", token="t")) == ("ann", "", (), "t")


def test_every_class_on_the_wire_can_be_completed():
    names = (each.name for each in pkgutil.iter_modules(wire.__path__, "grigri.wire."))
    values = [value for name in names for value in vars(importlib.import_module(name)).values()]
    kinds = [each for each in values if "__dataclass_fields__" in getattr(each, "__dict__", {})]
    assert kinds and all(map(dataclasses.is_dataclass, kinds))
