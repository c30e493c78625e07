"""Commands for the keys that may log in to a model's machines."""

from grigri.cli.changes import submit, submit_to_model
from grigri.cli.command import DRY_RUN, MODEL, Arguments, Command
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.flags import switch
from grigri.domain.ssh_keys import parse_key
from grigri.wire.ssh import AddSshKeys, ListSshKeys, RemoveSshKeys


@Command(
    "", MODEL, switch("full", "Show whole keys, not their fingerprints"), alias="list-ssh-keys"
)
def ssh_keys(args: Arguments) -> None:
    """List the keys that may log in to the model's machines as ubuntu."""
    with Client.for_model(args.model) as client:
        keys = client.call(ListSshKeys())
    if not keys:
        terminal.note("No keys to display.")
        return
    lines = keys if args.full else [parse_key(key).summary for key in keys]
    terminal.write("\n".join([f"Keys used in model: {client.model}", *lines, ""]))


@Command("<ssh key>...", MODEL, DRY_RUN)
def add_ssh_key(args: Arguments) -> None:
    """Let public keys log in to the model's machines, now and in future.

    Examples:
        grigri add-ssh-key "$(cat ~/.ssh/id_ed25519.pub)"
    """
    submit_to_model(args, AddSshKeys(tuple(args.words)))


@Command("<ssh key id>...", MODEL, DRY_RUN)
def remove_ssh_key(args: Arguments) -> None:
    """Take keys off the model's machines, by fingerprint or by comment.

    Examples:
        grigri remove-ssh-key me@laptop
        grigri remove-ssh-key gh:octocat
    """
    submit_to_model(args, RemoveSshKeys(tuple(args.words)))


@Command("<identity>...", MODEL, DRY_RUN)
def import_ssh_key(args: Arguments) -> None:
    """Add a person's public keys from GitHub (gh:NAME) or Launchpad (lp:NAME).

    Examples:
        grigri import-ssh-key gh:octocat
    """
    from grigri.hosting.key_servers import fetch_keys

    with Client.for_model(args.model) as client:
        keys = tuple(str(key) for identity in args.words for key in fetch_keys(identity))
        submit(args, client, AddSshKeys(keys))
