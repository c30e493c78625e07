import dataclasses
import importlib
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


def test_nothing_is_compiled_until_the_first_instance(unused):
    assert "__eq__" not in vars(unused)
    assert unused("ann") == unused("ann", "", ()) != unused("bob")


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
