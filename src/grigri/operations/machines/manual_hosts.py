"""Manual hosts, reached by SSH. Each has a cloud binding of its own, with at most one instance.

The binding holds the controller's key for the host, from its registration until the machine is
removed. It then stays, without the key, as retired tokens refer to it.
"""

from dataclasses import asdict, replace

from grigri.domain.bases import parse_base
from grigri.domain.cloud import CloudSpec
from grigri.domain.errors import Conflict, Invalid, NotFound, quoted
from grigri.domain.ssh_keys import parse_key
from grigri.operations.scope import ModelScope
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine
from grigri.store.tables import columns
from grigri.wire.manual_hosts import CLIENTS_LAUNCH, REVOKING, HostFacts, IntroduceHost

_PREFIX = "ssh:"


def binding_of_host(model: ModelScope, directive: str) -> CloudBinding:
    """The binding for a directive like ssh:user@host, which no machine may be using.

    Only the user who introduced a host has shown that it is theirs to use.
    """
    binding = _unused(model, _binding_name(directive))
    if binding and binding.spec.credential and binding.owner == model.context.user:
        return binding
    raise NotFound(
        f"the host {quoted(directive)} has not been introduced",
        cure=f"run 'grigri add-machine {directive}'",
    )


def proposed_binding(model: ModelScope, request: IntroduceHost) -> CloudBinding:
    """The binding that an introduction would store."""
    if not request.directive.startswith(_PREFIX):
        raise Invalid(f"{quoted(request.directive)} is not like ssh:user@host")
    name = _binding_name(request.directive)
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
    return _binding(name, facts, credential)


def bind_keyless(model: ModelScope, facts: HostFacts) -> str:
    """Store the binding of a host that its client sets up. Returns the host's directive."""
    _unused(model, name := _binding_name(facts.address))
    model.put(replace(_binding(name, facts, {CLIENTS_LAUNCH: ""}), owner=model.context.user))
    return name


def is_set_up_by_client(model: ModelScope, machine: Machine) -> bool:
    return (
        is_host(machine) and CLIENTS_LAUNCH in model.one(CloudBinding, machine.site).spec.credential
    )


def may_abandon(machine: Machine) -> bool:
    """Whether to go on without a release. A host that is left as it is leaks no instance."""
    return machine.forced and is_host(machine)


def is_host(machine: Machine) -> bool:
    return machine.parent is None and machine.site.startswith(_PREFIX)


def begin_revoking(model: ModelScope, machine: Machine) -> CloudSpec:
    """Record that the host may shut the controller out from now on. Returns the spec as it was.

    A forced removal needs no such record, and must report a host that shuts it out.
    """
    spec = model.one(CloudBinding, machine.site).spec
    if spec.credential and not may_abandon(machine):
        set_credential(model, machine, {**spec.credential, REVOKING: "true"})
    return spec


def set_credential(model: ModelScope, machine: Machine, credential: dict[str, str]) -> None:
    binding = model.one(CloudBinding, machine.site)
    model.update(binding, spec=replace(binding.spec, credential=credential))


def _binding(name: str, facts: HostFacts, credential: dict[str, str]) -> CloudBinding:
    endpoint = f"{facts.user}@{facts.address}"
    return CloudBinding(
        name, CloudSpec(name, "manual", "", endpoint, asdict(facts), "", credential)
    )


def _binding_name(directive: str) -> str:
    return _PREFIX + directive.removeprefix(_PREFIX).rpartition("@")[2].lower()


def _unused(model: ModelScope, name: str) -> CloudBinding | None:
    if model.session.writable:
        # Takes the row's lock, as a writer to another model does not hold this one's.
        model.update_where(CloudBinding, {"name": name}, name=name)
    if model.exists(CloudBinding, columns(Machine).site == columns(CloudBinding).name, name=name):
        raise Conflict(
            f"the host {quoted(name.removeprefix(_PREFIX))} can be only one machine, and is taken",
            cure="name that machine by its number",
        )
    return model.get(CloudBinding, name)
