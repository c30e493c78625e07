"""Endpoint bindings: the space of each endpoint, and the address that follows from it.

An application stores only the bindings that differ from its default, so the others follow that.
"""

from collections.abc import Mapping

from grigri.domain.errors import NotFound, quoted
from grigri.domain.spaces import ALPHA, spaces_by_address, subnets_by_address
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application
from grigri.store.records.machines import Machine
from grigri.store.records.models import Space


def check_space(model: ModelScope, name: str) -> str:
    if name != ALPHA and not (name.isprintable() and model.exists(Space, name=name)):
        raise NotFound(f"space {quoted(name)} not found", cure="run 'grigri spaces' to list them")
    return name


def check_endpoint(model: ModelScope, application: Application, name: str) -> None:
    if name not in (known := _endpoints(model, application)):
        raise NotFound(
            f"endpoint {quoted(name)} not found",
            cure=f"{application.name} has {', '.join(filter(None, known))}",
        )


def bind(model: ModelScope, application: Application, given: Mapping[str, str]) -> Application:
    """Check and store bindings. The key "" is the default."""
    for endpoint in given:
        check_endpoint(model, application, endpoint)
    wanted = {"": model.config["default-space"]} | application.bindings | dict(given)
    known = _endpoints(model, application)
    spaces = {k: check_space(model, space or ALPHA) for k, space in wanted.items() if k in known}
    bindings = {k: space for k, space in spaces.items() if not k or space != spaces[""]}
    if bindings == application.bindings:
        return application
    model.wake_application(application.name)
    return model.update(application, bindings=bindings)


def bindings_of(model: ModelScope, application: Application) -> dict[str, str]:
    """The space of every endpoint, for status."""
    meta = model.meta(application)
    names = sorted({"", *meta.endpoints, *meta.extra_bindings, *application.bindings})
    return {name: _space_of(application, name) for name in names}


def bound_addresses(
    model: ModelScope, application: Application, machine: Machine
) -> dict[str, str]:
    """The machine's address for each binding that does not have its private address."""
    if not (spaces := spaces_by_subnet(model)):
        return {}
    held, private = spaces_by_address(machine.interfaces.values(), spaces), machine.private_address
    preferred = {held[each]: each for each in [*reversed(held), private] if each in held}
    return {
        name: address
        for name in _endpoints(model, application)
        if name and (address := preferred.get(_space_of(application, name), private)) != private
    }


def lacking_spaces(model: ModelScope, application: Application, machine: Machine) -> list[str]:
    """Those of its bindings, alpha aside, in which a machine that has reported has no address."""
    needed = set(application.bindings.values()) - {ALPHA}
    if not (needed and machine.interfaces):
        return []
    held = spaces_by_address(machine.interfaces.values(), spaces_by_subnet(model))
    return sorted(needed - set(held.values()))


def spaces_by_subnet(model: ModelScope) -> dict[str, str]:
    """Every subnet that is not in alpha."""
    return {subnet: space.name for space in model.find(Space) for subnet in space.subnets}


def subnets_by_space(model: ModelScope) -> dict[str, tuple[str, ...]]:
    """Every space. Alpha has those of the machines' subnets that no other has."""
    interfaces = (
        nic for each in model.pluck(Machine, lambda m: m.interfaces) for nic in each.values()
    )
    free = set(subnets_by_address(interfaces).values()) - spaces_by_subnet(model).keys()
    return {ALPHA: tuple(sorted(free))} | {each.name: each.subnets for each in model.find(Space)}


def _space_of(application: Application, endpoint: str) -> str:
    return application.bindings.get(endpoint, application.bindings.get("", ALPHA))


def _endpoints(model: ModelScope, application: Application) -> list[str]:
    meta = model.meta(application)
    return sorted(["", *meta.all_endpoints, *meta.extra_bindings])
