import inspect
from collections.abc import Mapping

import pytest

from grigri.domain.frozen import frozen
from grigri.wire.codec import decode


@pytest.mark.parametrize("kind", [list[str], tuple[str, ...], dict[str, int], Mapping[str, int]])
@pytest.mark.parametrize("damaged", [None, 0, False])
def test_what_is_no_container_is_not_taken_for_an_empty_one(kind, damaged):
    with pytest.raises((TypeError, AttributeError)):
        decode(kind, damaged)


def test_a_class_is_compiled_only_when_a_value_of_it_arrives():
    @frozen
    class Port:
        number: int

    @frozen
    class Unit:
        ports: tuple[Port, ...]
        by_endpoint: dict[int, Port]
        main: Port | None

    assert decode(Unit, {"ports": [], "by_endpoint": {}, "main": None}) == Unit((), {}, None)
    assert not inspect.isfunction(vars(Port)["__init__"])
    port = {"number": 80}
    unit = decode(Unit, {"ports": [port], "by_endpoint": {"1": port}, "main": port})
    assert unit == Unit((Port(80),), {1: Port(80)}, Port(80))
