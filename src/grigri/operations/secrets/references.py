"""Options of type secret: the secrets that they refer to, by URI or in a bundle by name.

No message repeats an option's value. What is given there by mistake is often the secret itself.
"""

from collections.abc import Iterator, Mapping
from itertools import chain

from grigri.domain.charm import CharmMeta
from grigri.domain.errors import Conflict, NotFound, quoted
from grigri.domain.secrets import MODEL_OWNER, is_secret_uri, secret_uri, split_uri
from grigri.operations.applications.revisions import as_run_at
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.revisions import remote_applications_for
from grigri.store.records.applications import Application, Unit
from grigri.store.records.secrets import Secret, SecretGrant


def references(meta: CharmMeta, values: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Each of the options that is of type secret and has a value."""
    for option, value in sorted(values.items()):
        is_secret = option in meta.options and meta.options[option].type == "secret"
        if is_secret and value and isinstance(value, str):
            yield option, value


def secrets_by_name(
    model: ModelScope, meta: CharmMeta, values: Mapping[str, object]
) -> dict[str, Secret]:
    """By option, the users' secrets that are given as NAME or as secret:NAME."""
    return {
        option: secret
        for option, value in references(meta, values)
        for secret in model.find(Secret, owner=MODEL_OWNER, label=value.removeprefix("secret:"))
        if secret.label
    }


def secret_names(
    model: ModelScope, meta: CharmMeta, values: Mapping[str, object]
) -> dict[str, str]:
    """By option, the names of the users' secrets that are given by name or by URI."""
    found = {option: _at(model, value) for option, value in references(meta, values)}
    found |= secrets_by_name(model, meta, values)
    return {
        option: secret.label
        for option, secret in found.items()
        if secret and secret.owner == MODEL_OWNER and secret.label
    }


def uri_of(model: ModelScope, option: str, value: str) -> str:
    """For a bundle's value, which is a URI already or else a name."""
    name = value.removeprefix("secret:")
    if name and (found := model.pluck(Secret, lambda s: s.id, owner=MODEL_OWNER, label=name)):
        return secret_uri(found[0])
    if name != value and is_secret_uri(value):
        return value
    raise _missing(option)


def is_granted(model: ModelScope, secret: Secret, application: str) -> bool:
    """Whether the application, or one of its units, may read it."""
    readers = [application, *model.pluck(Unit, lambda u: u.name, application=application)]
    subjects = model.pluck(SecretGrant, lambda g: g.subject, secret=secret.id)
    return not {secret.owner, *subjects}.isdisjoint(readers)


def check_references(
    model: ModelScope, application: Application, values: Mapping[str, object]
) -> None:
    """Refuse a URI that cannot work. Warn of one that lacks only a grant, which may come next."""
    for option, uri in references(model.meta(application), values):
        source, _ = split_uri(uri, model.record.uuid)
        secret, subject = _at(model, uri), f"option {quoted(option)}"
        if secret and is_granted(model, secret, application.name):
            continue
        if source and remote_applications_for(model, source):
            model.warn(f"{subject} works only if a charm of the other model grants its secret")
        elif source:
            raise NotFound(
                f"{subject} refers to a secret of another model",
                cure="add one to this model with 'grigri add-secret'",
            )
        elif secret is None:
            raise _missing(option)
        elif secret.owner != MODEL_OWNER:
            raise Conflict(
                f"{subject} refers to a charm's secret, which {application.name} may not read",
                cure="add one of your own with 'grigri add-secret'",
            )
        else:
            model.warn(
                f"{subject} refers to a secret that {application.name} may not read yet; "
                f"run 'grigri grant-secret {secret.id} {application.name}'"
            )


def warn_of_broken_references(model: ModelScope, secret: Secret) -> None:
    """After it is removed or revoked."""
    own = model.find(Application, life="alive", remote=False)
    for application in sorted(own, key=lambda each: each.name):
        for option, uri in _references_in_use(model, application):
            if uri.endswith(secret.id) and not is_granted(model, secret, application.name):
                model.warn(
                    f"option {quoted(option)} of {application.name} refers to this secret, and no "
                    f"longer works; change it with 'grigri config {application.name}'"
                )


def warn_of_lost_secrets(model: ModelScope, application: Application) -> None:
    """Once it has the options of a kept revision. Nothing may stand in a rollback's way."""
    for option, uri in references(model.meta(application), application.settings):
        secret = _at(model, uri)
        if not (secret and is_granted(model, secret, application.name)):
            model.warn(
                f"option {quoted(option)} refers to a secret that {application.name} cannot read; "
                f"grant it, or change the option with 'grigri config {application.name}'"
            )


def _references_in_use(model: ModelScope, application: Application) -> list[tuple[str, str]]:
    """During a rollout, some units have the options of the other revision."""
    held = {None, *model.pluck(Unit, lambda u: u.held_at, application=application.name)}
    revisions = (as_run_at(model, application, number) for number in held)
    found = (references(model.meta(each), each.settings) for each in revisions)
    return sorted(set(chain.from_iterable(found)))


def _at(model: ModelScope, uri: str) -> Secret | None:
    if not (uri.startswith("secret:") and is_secret_uri(uri)):
        return None
    source, identifier = split_uri(uri, model.record.uuid)
    secret = model.get(Secret, identifier)
    return secret if secret and source in ("", secret.source) else None


def _missing(option: str) -> NotFound:
    return NotFound(
        f"option {quoted(option)} refers to no secret of this model",
        cure="run 'grigri secrets' to list them, or 'grigri add-secret' to add it",
    )
