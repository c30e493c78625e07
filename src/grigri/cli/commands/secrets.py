"""Commands for secrets. No error repeats what may be content."""

import re
from pathlib import Path

from grigri.cli.changes import show_plan, submit_to_model
from grigri.cli.command import (
    DRY_RUN,
    MODEL,
    Arguments,
    Command,
    comma_separated,
    count,
    output_flags,
)
from grigri.cli.output import show
from grigri.cli.render.table import table
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.documents import Json, without_blanks
from grigri.domain.errors import Invalid, Misuse, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.secrets import (
    MODEL_OWNER,
    NEVER,
    Content,
    as_text,
    parse_content,
    read_value_file,
    split_pairs,
)
from grigri.domain.times import known_times, rfc3339
from grigri.wire.secrets import (
    AddSecret,
    GrantSecret,
    ListSecrets,
    RemoveSecret,
    RevealSecret,
    RevokeSecret,
    SecretDetails,
    SecretInfo,
    ShowSecret,
    UpdateSecret,
)

_FILE = Flag("file", "A YAML or JSON file of keys and values, which win over those on the line")
_INFO = Flag("info", "The secret's description")


@Command("<name> [<key[#base64|#file]=value>...]", MODEL, _FILE, _INFO, DRY_RUN)
def add_secret(args: Arguments) -> None:
    """Add a secret, and print its URI.

    Examples:
        grigri add-secret api-token token#file=token.txt
        grigri add-secret login --file login.yaml --info "For the registry"
    """
    request = AddSecret(args.words[0], _content(args), args.info or "")
    with Client.for_model(args.model) as client:
        if args.dry_run:
            show_plan(args, client, request)
            return
        terminal.write(f"{client.call(request)}\n")


@Command(
    "<ID or name> [<key[#base64|#file]=value>...]",
    MODEL,
    _FILE,
    _INFO,
    Flag("name", "A new name for the secret"),
    switch("auto-prune", "Remove revisions as soon as no unit tracks them", default=None),
    DRY_RUN,
)
def update_secret(args: Arguments) -> None:
    """Replace a secret's content, as a new revision, or change its details.

    Examples:
        grigri update-secret api-token token#file=token.txt --auto-prune
    """
    if "=" in args.words[0]:
        raise Misuse("missing secret URI or name", cure="give it before the content")
    content = _content(args) or None
    submit_to_model(
        args, UpdateSecret(args.words[0], content, args.name, args.info, args.auto_prune)
    )


@Command("<ID or name>", MODEL, Flag("revision", "Remove only this revision", read=count), DRY_RUN)
def remove_secret(args: Arguments) -> None:
    """Remove a secret, or one of its older revisions.

    Examples:
        grigri remove-secret api-token --revision 1
    """
    revisions = () if args.revision is None else (args.revision,)
    submit_to_model(args, RemoveSecret(args.words[0], revisions))


@Command("<ID or name> <application[,...]>", MODEL, DRY_RUN)
def grant_secret(args: Arguments) -> None:
    """Let applications read a secret.

    Examples:
        grigri grant-secret api-token web,worker
    """
    submit_to_model(args, GrantSecret(args.words[0], comma_separated(args.words[1:])))


@Command("<ID or name> <application[,...]>", MODEL, DRY_RUN)
def revoke_secret(args: Arguments) -> None:
    """Stop applications from reading a secret.

    Examples:
        grigri revoke-secret api-token worker
    """
    submit_to_model(args, RevokeSecret(args.words[0], comma_separated(args.words[1:])))


@Command(
    "",
    MODEL,
    *output_flags("tabular", "json", "yaml"),
    Flag("owner", "Only the secrets of this application or unit", completes="application or unit"),
    alias="list-secrets",
)
def secrets(args: Arguments) -> None:
    """List the model's secrets, without their content.

    Examples:
        grigri secrets --owner mysql
    """
    with Client.for_model(args.model) as client:
        listed = client.call(ListSecrets(args.owner))
    show(args, {each.info.id: _document(each) for each in listed}, lambda: _table(listed))


@Command(
    "<ID or name>",
    MODEL,
    *output_flags("yaml", "json"),
    switch("reveal", "Show the content"),
    switch("revisions", "List the revisions"),
    Flag("revision r", "The revision to show, which is by default the latest", read=count),
)
def show_secret(args: Arguments) -> None:
    """Show a secret's details and, if asked, its content.

    Examples:
        grigri show-secret api-token --reveal --revision 2
    """
    if args.revisions and (args.reveal or args.revision):
        raise Misuse("specify either --revisions or --reveal and --revision, but not both")
    name, revision = args.words[0], args.revision or None
    with Client.for_model(args.model) as client:
        if args.reveal:
            revealed = client.call(RevealSecret(name, revision))
            secret, text = revealed.details, as_text(revealed.content)
            content = text if args.format == "yaml" else {"Data": text}  # as in Juju
            more = {"checksum": revealed.checksum, "content": content}
        else:
            secret, more = client.call(ShowSecret(name, args.revisions, revision)), {}
    show(args, {secret.info.id: _document(secret) | more})


def _content(args: Arguments) -> Content:
    pairs = [*split_pairs(args.words[1:]), *(_read_pairs(args.file) if args.file else ())]
    return parse_content(pairs, lambda path: read_value_file(Path(path).expanduser()))


def _read_pairs(path: str) -> list[tuple[str, str]]:
    from grigri.charms.documents import ParsedYaml, read_bytes

    data = read_bytes(Path("/dev/stdin" if path == "-" else path).expanduser())
    try:
        parsed = ParsedYaml(data, source="")
        typed, pairs = parsed.document(), parsed.document(as_written=True)
    except Invalid as error:
        if error.cause.endswith(("not UTF-8 text", " MiB", "look like spaces")):
            raise Invalid(quoted(path) + error.cause, cure=error.cure) from None
        # The parser's other words may quote the content.
        line = "".join(re.findall(r"^, line \d+", error.cause))
        cure = ("invalid YAML" in error.cause and error.cure) or "quote the values"
        raise Invalid(f"{quoted(path)}{line}: invalid YAML", cure=cure) from None
    if not isinstance(pairs, dict) or not all(isinstance(each, str) for each in pairs.values()):
        raise Invalid(f"{quoted(path)} must map keys to text", cure="write it as key: value lines")
    if any(text and typed[key] is None for key, text in pairs.items()):
        raise Invalid(f"a value in {quoted(path)} is null", cure="remove its key, or quote it")
    return [(str(key), value) for key, value in pairs.items()]


def _document(secret: SecretDetails) -> Json:
    info = secret.info
    revisions = [
        {"revision": each.number, "backend": "internal"}
        | known_times({"created": each.created, "updated": each.created, "expires": each.expires})
        for each in secret.revisions
    ]
    document = {
        "revision": info.revision,
        "owner": info.owner,
        "name" if info.owner == MODEL_OWNER else "label": info.label,
        "description": info.description,
        "rotation": info.rotation,
        **known_times({"rotates": info.rotates, "expires": info.expires}),
        **known_times({"created": secret.created, "updated": secret.updated}),
        "access": [grant.tags(secret.model_uuid) for grant in info.grants],
        "revisions": revisions,
    }
    return without_blanks(document)


def _table(listed: list[SecretDetails]) -> str:
    def row(info: SecretInfo, updated: float) -> list[object]:
        name = info.label if info.label and info.owner == MODEL_OWNER else "-"
        return [info.id, name, info.owner, info.rotation or NEVER, info.revision, rfc3339(updated)]

    rows = (row(secret.info, secret.updated) for secret in listed)
    return table(("ID", "Name", "Owner", "Rotation", "Revision", "Last updated"), rows)
