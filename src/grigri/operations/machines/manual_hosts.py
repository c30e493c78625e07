"""Hosts that are reached by SSH. Each is a site of its own, with at most one instance.

The site holds the controller's key for the host from the introduction until the machine is
removed. It outlives that, without the key, as retired tokens refer to it.
"""

from dataclasses import asdict, replace

from grigri.domain.bases import parse_base
from grigri.domain.cloud import CloudSpec
from grigri.domain.errors import Conflict, Invalid, NotFound, quoted
from grigri.domain.ssh_keys import parse_key
from grigri.operations.scope import ModelScope
from grigri.store.records.controller import Site
from grigri.store.records.machines import Machine
from grigri.store.tables import columns
from grigri.wire.manual_hosts import IntroduceHost

_PREFIX = "ssh:"


def site_of_host(model: ModelScope, directive: str) -> Site:
    """The site for a directive like ssh:user@host, which no machine may be using.

    Only the user who introduced a host has shown that it is theirs to use.
    """
    site = _unused(model, _site_name(directive))
    if site and site.spec.credential and site.owner == model.context.user:
        return site
    raise NotFound(
        f"the host {quoted(directive)} has not been introduced",
        cure=f"run 'grigri add-machine {directive}'",
    )


def proposed_site(model: ModelScope, request: IntroduceHost) -> Site:
    """The site that an introduction would store."""
    if not request.directive.startswith(_PREFIX):
        raise Invalid(f"{quoted(request.directive)} is not like ssh:user@host")
    name = _site_name(request.directive)
    _unused(model, name)
    facts = replace(
        request.facts,
        base=str(parse_base(request.facts.base)),
        host_keys=tuple(parse_key(line).bare for line in request.facts.host_keys),
    )
    credential = {
        "public-key": parse_key(request.public_key).bare,
        "private-key": request.private_key,
    }
    endpoint = f"{facts.user}@{facts.address}"
    return Site(name, CloudSpec(name, "manual", "", endpoint, asdict(facts), "", credential))


def may_abandon(machine: Machine) -> bool:
    """Whether to go on without a release. A host that is left as it is leaks no instance."""
    return machine.forced and is_host(machine)


def is_host(machine: Machine) -> bool:
    return machine.parent is None and machine.site.startswith(_PREFIX)


def forget_key(model: ModelScope, machine: Machine) -> CloudSpec:
    """Erase the key of a machine's host. Returns the spec that had it."""
    site = model.one(Site, machine.site)
    model.update(site, spec=replace(site.spec, credential={}))
    return site.spec


def _site_name(directive: str) -> str:
    return _PREFIX + directive.removeprefix(_PREFIX).rpartition("@")[2].lower()


def _unused(model: ModelScope, name: str) -> Site | None:
    if model.session.writable:
        # Takes the row's lock, as a writer to another model does not hold this one's.
        model.update_where(Site, {"name": name}, name=name)
    if model.exists(Site, columns(Machine).site == columns(Site).name, name=name):
        raise Conflict(
            f"the host {quoted(name.removeprefix(_PREFIX))} can be only one machine, and is taken",
            cure="name that machine by its number",
        )
    return model.get(Site, name)
