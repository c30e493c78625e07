"""Listing, adding, renaming and removing spaces, and moving subnets between them."""

from collections.abc import Iterator
from dataclasses import replace

from grigri.domain.errors import Conflict, NotFound, quoted
from grigri.domain.spaces import ALPHA, check_space_name, parse_cidrs, subnets_by_address
from grigri.operations.dry_run.formatters import formatter, shown
from grigri.operations.networking.firewalls import subnets_changed
from grigri.operations.networking.rebinding import republishing_addresses, requiring_addresses
from grigri.operations.networking.spaces import bindings_of, check_space, subnets_by_space
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application
from grigri.store.records.machines import Machine
from grigri.store.records.models import Space
from grigri.store.records.rollouts import PastRevision
from grigri.store.transaction import Transaction
from grigri.wire.networks import (
    AddSpace,
    ListSpaces,
    MoveToSpace,
    RemoveSpace,
    RenameSpace,
    SpaceDetails,
)
from grigri.wire.requests import Outcome


@route(access="read", writes=False)
def list_spaces(model: ModelScope, request: ListSpaces) -> list[SpaceDetails]:
    subnets = subnets_by_space(model)
    ids = {ALPHA: 0} | {space.name: space.id for space in model.find(Space)}
    machines = [
        set(subnets_by_address(m.interfaces.values()).values()) for m in model.find(Machine)
    ]
    names = [check_space(model, request.name)] if request.name else sorted(ids, key=ids.__getitem__)
    return [
        SpaceDetails(
            ids[name],
            name,
            subnets[name],
            _bound_to(model, name),
            sum(not held.isdisjoint(subnets[name]) for held in machines),
        )
        for name in names
    ]


@route(access="admin", writes=True)
def add_space(model: ModelScope, request: AddSpace) -> Outcome:
    name, subnets = _unused(model, request.name), parse_cidrs(request.subnets)
    model.insert(Space(name, model.next_number("space", first=1)))
    _move(model, subnets, name)
    held = f"subnets {', '.join(subnets)}" if subnets else "no subnets"
    model.note(f'added space "{name}" with {held}')
    return model.outcome()


@route(access="admin", writes=True)
def move_to_space(model: ModelScope, request: MoveToSpace) -> Outcome:
    name, subnets = check_space(model, request.name), parse_cidrs(request.subnets)
    with requiring_addresses(model, force=request.force):
        for subnet, source in _move(model, subnets, name).items():
            model.note(f"Subnet {subnet} moved from {source} to {name}")
    return model.outcome()


@route(access="admin", writes=True)
def rename_space(model: ModelScope, request: RenameSpace) -> Outcome:
    space, name = _changeable(model, request.name), _unused(model, request.new_name)
    model.delete(space)
    model.insert(replace(space, name=name))
    _redirect(model, space.name, name)
    model.note(f'renamed space "{space.name}" to "{name}"')
    return model.outcome()


@route(access="admin", writes=True)
def remove_space(model: ModelScope, request: RemoveSpace) -> Outcome:
    space = _changeable(model, request.name)
    uses = [f"{name} is bound to it" for name in _bound_to(model, space.name)]
    for application in sorted(model.find(Application), key=lambda each: each.name):
        if any(space.name in each.spaces for each in application.exposed.values()):
            uses.append(f"{application.name} is exposed to it")
    if model.config["default-space"] == space.name:
        uses.append("it is the model's default-space")
    if uses and not request.force:
        raise Conflict(
            f'cannot remove space "{space.name}": {", ".join(uses)}',
            cure="with --force its bindings move to alpha",
        )
    with republishing_addresses(model):
        model.delete(space)
        _redirect(model, space.name, None)
    model.note(f'removed space "{space.name}"')
    return model.outcome()


def _move(model: ModelScope, subnets: tuple[str, ...], target: str) -> dict[str, str]:
    """Returns the space that each subnet was in."""
    known = {cidr: name for name, held in subnets_by_space(model).items() for cidr in held}
    if unknown := [subnet for subnet in subnets if subnet not in known]:
        raise NotFound(
            f"subnet {quoted(unknown[0])} not found",
            cure="'grigri subnets' lists those that the model's machines are in",
        )
    with republishing_addresses(model):
        for space in model.find(Space):
            held = set(space.subnets)
            held = held.union(subnets) if space.name == target else held.difference(subnets)
            model.update(space, subnets=tuple(sorted(held)))
    subnets_changed(model)
    return {subnet: known[subnet] for subnet in subnets}


def _redirect(model: ModelScope, old: str, new: str | None) -> None:
    """Follow a space to its new name. If it has gone, nothing is exposed to alpha in its place."""

    def followed(bindings: dict[str, str]) -> dict[str, str]:
        return {k: (new or ALPHA) if v == old else v for k, v in bindings.items()}

    subnets_changed(model)
    for past in model.find(PastRevision):
        model.update(past, bindings=followed(past.bindings))
    for application in model.find(Application):
        exposed = {
            endpoint: replace(each, spaces=spaces)
            for endpoint, each in application.exposed.items()
            if (spaces := tuple(filter(None, (new if s == old else s for s in each.spaces))))
            or each.cidrs
        }
        model.update(application, bindings=followed(application.bindings), exposed=exposed)
    if model.config["default-space"] == old:
        config = {k: v for k, v in model.record.config.items() if k != "default-space"}
        model.change_model(config=config | ({"default-space": new} if new else {}))
        for machine in model.pluck(Machine, lambda m: m.id):
            model.wake_machine(machine)


def _bound_to(model: ModelScope, space: str) -> tuple[str, ...]:
    own = sorted(model.find(Application, remote=False), key=lambda each: each.name)
    return tuple(each.name for each in own if space in bindings_of(model, each).values())


def _unused(model: ModelScope, name: str) -> str:
    if check_space_name(name) == ALPHA or model.exists(Space, name=name):
        raise Conflict(f'space "{name}" already exists', cure="choose another name")
    return name


def _changeable(model: ModelScope, name: str) -> Space:
    if check_space(model, name) == ALPHA:
        raise Conflict('the "alpha" space cannot be renamed or removed')
    return model.one(Space, name)


@formatter(Space)
def format_space(_store: Transaction, old: Space | None, new: Space | None) -> Iterator[str]:
    if old and new:
        if old.name != new.name:
            yield f"rename space {old.name} to {new.name}"
        for subnet in sorted({*old.subnets} ^ {*new.subnets}):
            way = "to" if subnet in new.subnets else "from"
            yield f"move subnet {subnet} {way} space {new.name}"
    elif new:
        yield f"add space {new.name}" + (f" with {shown(new.subnets)}" if new.subnets else "")
    elif old:
        yield f"remove space {old.name}"
        yield from (f"move subnet {subnet} to space {ALPHA}" for subnet in old.subnets)
