"""Commands for storage pools."""

from collections.abc import Sequence

from grigri.cli.changes import submit_to_model
from grigri.cli.command import DRY_RUN, MODEL, Arguments, Command, comma_separated, output_flags
from grigri.cli.output import show
from grigri.cli.render.table import table
from grigri.client import Client
from grigri.domain.documents import hyphenated, without_blanks
from grigri.domain.errors import Misuse, quoted
from grigri.domain.flags import Flag
from grigri.wire.storage import (
    CreateStoragePool,
    ListStoragePools,
    RemoveStoragePool,
    UpdateStoragePool,
)


@Command(
    "",
    MODEL,
    *output_flags("tabular", "json", "yaml"),
    Flag("name", "Show only pools of these names", repeats=True),
    Flag("provider", "Show only pools of these providers", repeats=True),
    alias="list-storage-pools",
)
def storage_pools(args: Arguments) -> None:
    """List the storage pools of the model."""
    request = ListStoragePools(comma_separated(args.name), comma_separated(args.provider))
    with Client.for_model(args.model) as client:
        pools = client.call(request)
    rows = [
        (name, pool.provider, " ".join(map("=".join, sorted(pool.attrs.items()))))
        for name, pool in pools.items()
    ]
    document = {name: without_blanks(hyphenated(pool)) for name, pool in pools.items()}
    show(args, document, lambda: table(("Name", "Provider", "Attributes"), rows))


@Command("<name> <provider> [<key=value>...]", MODEL, DRY_RUN)
def create_storage_pool(args: Arguments) -> None:
    """Create a storage pool: a provider with attributes, under a name.

    Examples:
        grigri create-storage-pool fast lxd lxd-pool=nvme
    """
    request = CreateStoragePool(args.words[0], args.words[1], _attributes(args.words[2:]))
    submit_to_model(args, request)


@Command("<name> <key=value>...", MODEL, DRY_RUN)
def update_storage_pool(args: Arguments) -> None:
    """Replace a storage pool's attributes, for storage that is added from now on.

    The key "type" changes its provider.
    """
    attributes = _attributes(args.words[1:])
    provider = attributes.pop("type", "")
    request = UpdateStoragePool(args.words[0], attributes, provider)
    submit_to_model(args, request)


@Command("<name>", MODEL, DRY_RUN)
def remove_storage_pool(args: Arguments) -> None:
    """Remove a storage pool that nothing uses."""
    submit_to_model(args, RemoveStoragePool(args.words[0]))


def _attributes(words: Sequence[str]) -> dict[str, str]:
    attributes: dict[str, str] = {}
    for word in words:
        key, _, value = word.partition("=")
        if not (key and value):
            raise Misuse(f'expected "key=value", got {quoted(word)}')
        if key in attributes:
            raise Misuse(f"the attribute {quoted(key)} is given more than once")
        attributes[key] = value
    return attributes
