"""Commands for spaces, subnets and bindings."""

from grigri.cli.changes import submit_to_model
from grigri.cli.command import DRY_RUN, MODEL, Arguments, Command, output_flags
from grigri.cli.output import show
from grigri.cli.render.table import table
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.flags import Flag, switch
from grigri.domain.spaces import parse_bindings
from grigri.wire.networks import (
    AddSpace,
    Bind,
    ListSpaces,
    MoveToSpace,
    RemoveSpace,
    RenameSpace,
    SpaceDetails,
)

_FORCE = switch("force", "Even if a unit's machine is left with no address in its space")


@Command(
    "",
    MODEL,
    *output_flags("tabular", "json", "yaml"),
    switch("short", "Only their names"),
    alias="list-spaces",
)
def spaces(args: Arguments) -> None:
    """List the model's spaces and their subnets."""
    found = _spaces(args)
    if args.short:
        names = [space.name for space in found]
        show(args, {"spaces": names}, lambda: table(["Space"], [[name] for name in names]))
        return
    entries = [
        {"id": str(each.id), "name": each.name, "subnets": {c: _subnet(c) for c in each.subnets}}
        for each in found
    ]
    rows = [[space.name, space.id, ", ".join(space.subnets)] for space in found]
    show(args, {"spaces": entries}, lambda: table(["Name", "Space ID", "Subnets"], rows))


@Command("", MODEL)
def reload_spaces(args: Arguments) -> None:
    """Count the model's spaces and subnets, which are always up to date.

    Subnets are learned from machines' interfaces as those change, so none needs reloading.
    """
    found = _spaces(args)
    terminal.note(f"Spaces: {len(found)}. Subnets: {sum(len(each.subnets) for each in found)}.")


@Command("<name>", MODEL, *output_flags("yaml", "json"))
def show_space(args: Arguments) -> None:
    """Show a space's subnets, and what is bound to it."""
    space = _spaces(args, args.words[0])[0]
    common = {"vlan-tag": 0, "space-id": str(space.id), "space-name": space.name}
    held = [{"cidr": cidr, **common} for cidr in space.subnets]
    document = {
        "space": {"id": str(space.id), "name": space.name, "subnets": held},
        "applications": list(space.applications),
        "machine-count": space.machine_count,
    }
    show(args, document)


@Command(
    "",
    MODEL,
    *output_flags("yaml", "json"),
    Flag("space", "Only those in this space", default=""),
    lacks="zone",
    alias="list-subnets",
)
def subnets(args: Arguments) -> None:
    """List the subnets that the model's machines are in."""
    found = _spaces(args, args.space)
    entries = {c: _subnet(c) | {"space": space.name} for space in found for c in space.subnets}
    show(args, {"subnets": entries})


@Command("<name> [<CIDR>...]", MODEL, DRY_RUN)
def add_space(args: Arguments) -> None:
    """Add a space, and move subnets into it.

    Examples:
        grigri add-space internal 10.0.1.0/24
    """
    submit_to_model(args, AddSpace(args.words[0], tuple(args.words[1:])))


@Command("<name> <CIDR> [<CIDR>...]", MODEL, _FORCE, DRY_RUN, lacks="format o output")
def move_to_space(args: Arguments) -> None:
    """Move subnets into a space."""
    submit_to_model(args, MoveToSpace(args.words[0], tuple(args.words[1:]), args.force))


@Command("<old name> <new name>", MODEL, DRY_RUN, lacks="rename")
def rename_space(args: Arguments) -> None:
    """Rename a space. Bindings, exposures and default-space follow it."""
    submit_to_model(args, RenameSpace(args.words[0], args.words[1]))


@Command(
    "<name>",
    MODEL,
    switch("force", "Even if it is in use; its bindings move to alpha"),
    switch("yes y", "Do not ask for confirmation, as is the default"),
    DRY_RUN,
)
def remove_space(args: Arguments) -> None:
    """Remove a space. Its subnets go back to alpha."""
    submit_to_model(args, RemoveSpace(args.words[0], args.force))


@Command("<application> <binding> [<binding>...]", MODEL, _FORCE, DRY_RUN)
def bind(args: Arguments) -> None:
    """Bind an application's endpoints to spaces.

    A binding is endpoint=space, or a space alone for the application's default.

    Examples:
        grigri bind db internal
        grigri bind db internal admin=alpha
    """
    bindings = parse_bindings(" ".join(args.words[1:]).split())
    submit_to_model(args, Bind(args.words[0], bindings, args.force))


def _spaces(args: Arguments, name: str = "") -> list[SpaceDetails]:
    with Client.for_model(args.model) as client:
        return client.call(ListSpaces(name))


def _subnet(cidr: str) -> dict[str, object]:
    return {"type": "ipv6" if ":" in cidr else "ipv4", "status": "in-use", "zones": []}
