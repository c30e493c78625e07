"""Resolving secret hooks: one is due for each notice that the unit has not yet seen. No I/O."""

from collections.abc import Iterator
from dataclasses import field

from grigri.agent.unit.hook import Hook
from grigri.domain.frozen import frozen
from grigri.wire.secrets import SecretChange, SecretNotice, SecretsView


@frozen
class SecretsState:
    serials: dict[str, int] = field(default_factory=dict)  # of the notices heard, by `_topic`


def secret_hooks(local: SecretsState, now: SecretsView) -> Iterator[Hook]:
    for notice in now.notices:
        if local.serials.get(_topic(notice.kind, notice.uri, notice.revision)) != notice.serial:
            yield _hook(notice)


def after_secret_hook(local: SecretsState, hook: Hook, now: SecretsView) -> SecretsState:
    """Notices that have been withdrawn are forgotten."""
    standing = {_topic(each.kind, each.uri, each.revision): each.serial for each in now.notices}
    own = _topic(hook.kind, hook.secret, hook.secret_revision)
    heard = local.serials | {own: standing.get(own, 0)}
    return SecretsState({topic: serial for topic, serial in heard.items() if topic in standing})


def implied_changes(hook: Hook | None) -> tuple[SecretChange, ...]:
    """What a hook's success says by itself. A rotation is then not asked of the next leader."""
    if hook and hook.kind == "secret-rotate":
        return (SecretChange("rotated", hook.secret.rpartition("/")[2]),)
    return ()


def _hook(notice: SecretNotice) -> Hook:
    return Hook(
        notice.kind, secret=notice.uri, secret_label=notice.label, secret_revision=notice.revision
    )


def _topic(kind: str, uri: str, revision: int) -> str:
    return f"{kind} {uri} {revision}"
