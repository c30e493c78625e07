"""Which uploaded files a user may put to use. Knowing a digest is not enough."""

from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Resource
from grigri.store.records.charms import Blob, Charm, Upload


def usable_blob(model: ModelScope, digest: str) -> Blob | None:
    """The file, if the caller has sent it, or the model has it already, or they are a superuser."""
    usable = (
        model.context.is_superuser
        or model.exists(Upload, digest=digest, user=model.context.user)
        or model.exists(Resource, digest=digest)
        # An offer's stand-in borrows the digest of another model's charm.
        or any(
            not url.startswith("remote:")
            for url in model.pluck(Charm, lambda c: c.url, digest=digest)
        )
    )
    return model.get(Blob, digest) if usable else None
