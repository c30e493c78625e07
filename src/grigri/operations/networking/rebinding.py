"""Changing bindings under running units, whose relation data must follow."""

from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_network

from grigri.domain.errors import Conflict, failing_to, quoted
from grigri.domain.spaces import ALPHA, spaces_by_address
from grigri.operations.dry_run.formatters import formatter
from grigri.operations.networking.spaces import bind, bindings_of, bound_addresses, spaces_by_subnet
from grigri.operations.relations.membership import given_egress, write_unit_data
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Member, Side
from grigri.wire.networks import Bind
from grigri.wire.requests import Outcome


@route(access="write", writes=True)
def rebind(model: ModelScope, request: Bind) -> Outcome:
    application = model.application(request.application)
    with (
        failing_to(f"bind {quoted(application.name)}"),
        requiring_addresses(model, force=request.force),
        republishing_addresses(model, application=application.name),
    ):
        bind(model, application, request.bindings)
    return model.outcome()


@contextmanager
def republishing_addresses(model: ModelScope, application: str = "") -> Iterator[None]:
    """Tell the units, and those related to them, of each address that the block changes."""
    units = model.find(Unit, application=application) if application else model.find(Unit)
    before = [_addresses(model, unit) for unit in units]
    yield
    for unit, old in zip(units, before, strict=True):
        if (new := _addresses(model, unit)) != old:
            model.wake_unit(unit.name)
            _republish(model, unit, old, new)


@contextmanager
def requiring_addresses(model: ModelScope, *, force: bool) -> Iterator[None]:
    """Refuse a block that leaves a unit bound to a space in which its machine has no address."""
    before = _bindings_without_address(model)
    yield
    for unit, space in sorted(_bindings_without_address(model) - before):
        problem = f"the machine of {unit} would have no address in space {quoted(space)}"
        if not force:
            raise Conflict(problem, cure="with --force it uses its private address")
        model.warn(problem)


def _bindings_without_address(model: ModelScope) -> set[tuple[str, str]]:
    spaces = spaces_by_subnet(model)
    held = {
        machine.id: set(spaces_by_address(machine.interfaces.values(), spaces).values())
        for machine in model.find(Machine)
    }
    needed = {each.name: set(bindings_of(model, each).values()) for each in model.find(Application)}
    return {
        (unit.name, space)
        for unit in model.find(Unit)
        if held[unit.machine]
        for space in needed[unit.application] - held[unit.machine]
    }


def _addresses(model: ModelScope, unit: Unit) -> dict[str, str]:
    application = model.one(Application, unit.application)
    return bound_addresses(model, application, model.machine(unit.machine))


def _republish(model: ModelScope, unit: Unit, old: dict[str, str], new: dict[str, str]) -> None:
    """A value that the charm set itself stays."""
    private = model.machine(unit.machine).private_address
    for member in model.find(Member, unit=unit.name, present=True):
        endpoint = model.one(Side, member.relation, unit.application).endpoint.name
        was, now = old.get(endpoint, private), new.get(endpoint, private)
        moves = dict.fromkeys(("ingress-address", "private-address"), (was, now))
        if not given_egress(model, member.relation):
            moves["egress-subnets"] = str(ip_network(was)), str(ip_network(now))
        ours = {key: to for key, (start, to) in moves.items() if member.data.get(key) == start}
        write_unit_data(model, unit, member.relation, dict(ours))


@formatter(Application, "bindings")
def format_bindings(_model: ModelScope, old: Application | None, new: Application) -> Iterator[str]:
    """An endpoint with no binding of its own has the default one, which is kept under ""."""
    before, after = ({"": ALPHA} | held for held in (old.bindings if old else {}, new.bindings))
    for endpoint in sorted({*before, *after}):
        was, becomes = (held.get(endpoint, held[""]) for held in (before, after))
        if was != becomes:
            yield f"set {new.name} binding of {endpoint or 'other endpoints'}: {was} -> {becomes}"
