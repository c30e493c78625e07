"""Every facade that is served: each `Facade` in a module of `facades`."""

import pkgutil
from functools import cache
from importlib import import_module

from grigri.controller.juju_api import facades as package
from grigri.controller.juju_api.facade import Facade, Method
from grigri.controller.juju_api.peer import Peer
from grigri.controller.juju_api.refusals import check_not_refused
from grigri.domain.errors import Unsupported, quoted


@cache
def all_facades() -> list[Facade]:
    names = (each.name for each in pkgutil.iter_modules(package.__path__, f"{package.__name__}."))
    members = (member for name in names for member in vars(import_module(name)).values())
    return list({id(each): each for each in members if isinstance(each, Facade)}.values())


def offered_to(peer: Peer) -> list[Facade]:
    return [each for each in all_facades() if each.is_offered_to(peer)]


def find_method(peer: Peer, facade: str, version: int, name: str) -> tuple[Method, type]:
    serving = [each for each in all_facades() if each.name == facade and name in each.methods]
    for each in serving:
        if version in each.versions and each.is_offered_to(peer):
            return each.methods[name]
    check_not_refused(f"{facade}.{name}")
    call, cure = quoted(f"{facade}.{name}"), None
    if serving and not serving[0].is_offered_to(peer):
        cure = f"connect to a {serving[0].root} for it"
    elif serving:
        cure = f"use version {serving[0].versions[-1]} of the facade"
    # Juju's code for this, "not implemented", has its client tell the user to reinstall it.
    raise Unsupported(f"grigri does not serve the call {call}", cure=cure)
