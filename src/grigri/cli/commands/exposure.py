"""Commands that open an application to the network, or the cloud to an application."""

from grigri.cli.changes import submit_to_model
from grigri.cli.command import DRY_RUN, MODEL, Arguments, Command, comma_separated
from grigri.domain.errors import Misuse
from grigri.domain.flags import Flag, switch
from grigri.wire.networks import Expose, SetTrust, Unexpose

_ENDPOINTS = Flag("endpoints", "Only these endpoints, separated by commas", repeats=True)


@Command(
    "<application name>",
    MODEL,
    _ENDPOINTS,
    Flag("to-cidrs", "Only to these CIDRs, separated by commas", repeats=True),
    Flag("to-spaces", "Only to these spaces, separated by commas", repeats=True),
    DRY_RUN,
)
def expose(args: Arguments) -> None:
    """Let others reach the ports that an application has opened.

    Examples:
        grigri expose web
        grigri expose web --endpoints admin --to-cidrs 10.0.0.0/24
    """
    lists = (args.endpoints, args.to_cidrs, args.to_spaces)
    submit_to_model(args, Expose(args.words[0], *map(_items, lists)))


@Command("<application name>", MODEL, _ENDPOINTS, DRY_RUN)
def unexpose(args: Arguments) -> None:
    """Undo `expose`, for an application or some of its endpoints."""
    submit_to_model(args, Unexpose(args.words[0], _items(args.endpoints)))


@Command(
    "<application name>",
    MODEL,
    switch("remove", "Take the trust away"),
    Flag("scope", "Only 'cluster', which is all of the credential"),
    DRY_RUN,
)
def trust(args: Arguments) -> None:
    """Let an application's charm read the model's cloud credential.

    Examples:
        grigri trust integrator
        grigri trust integrator --remove
    """
    if args.scope not in (None, "cluster"):
        raise Misuse("--scope can only be 'cluster'", cure="leave it out")
    submit_to_model(args, SetTrust(args.words[0], not args.remove))


def _items(values: list[str]) -> tuple[str, ...]:
    return tuple(filter(None, comma_separated(values)))
