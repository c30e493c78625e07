"""The remote relations worker: keeps both halves of each cross-model relation in step.

No transaction here touches two models, so none holds two models' locks.
"""

from contextlib import suppress

from grigri.controller.engine import Engine
from grigri.controller.workers.failures import Batch
from grigri.domain.errors import Conflict, NotFound
from grigri.operations.offers.mirroring import RelationUpdate, acknowledge, deliver, gather
from grigri.operations.offers.remote_applications import origin_of
from grigri.operations.secrets.cross_model import acknowledge_secret_updates, deliver_secret_updates
from grigri.store.records.secrets import SecretUpdate


def sync_remote_relations(engine: Engine, uuid: str, application: str) -> float | None:
    """A job, due whenever a remote application would be woken if it had units here."""
    with engine.model(uuid) as model:
        gathered, origin = gather(model, application), origin_of(model, application)
        secrets = model.find(SecretUpdate, target=origin.source) if origin else []
    with Batch() as batch:
        for update in gathered:
            with batch.item(f"relation {update.own.relation}"):
                refusal = _tell(engine, update)
                with engine.model(uuid, writes=True) as model:
                    acknowledge(model, update, refusal)
        if origin and secrets:
            # The other model may have gone.
            with suppress(NotFound), engine.model(origin.source, writes=True) as other:
                deliver_secret_updates(other, uuid, secrets)
            with engine.model(uuid, writes=True) as model:
                acknowledge_secret_updates(model, secrets)
    return None


def _tell(engine: Engine, update: RelationUpdate) -> str:
    """Returns why the other model will not have the relation, if it will not."""
    try:
        with engine.model(update.origin.source, writes=True) as other:
            deliver(other, update)
    except (Conflict, NotFound) as refusal:
        return str(refusal)
    return ""
