"""What a change to each kind of record is called. A plan's lines are in the order of the table.

Each function is given a record before and after, which differ. None stands for one that is absent.
"""

from collections.abc import Callable, Iterator
from typing import Any

from grigri.operations.dry_run import model_formatters, workload_formatters
from grigri.store.records.annotations import Annotations
from grigri.store.records.applications import Application, Unit
from grigri.store.records.controller import User
from grigri.store.records.machines import Machine
from grigri.store.records.models import Model
from grigri.store.records.networks import Space
from grigri.store.records.offers import Offer
from grigri.store.records.relations import Relation
from grigri.store.records.resources import Resource
from grigri.store.records.secrets import Secret, SecretGrant, SecretRevision
from grigri.store.records.storage import Storage, StorageDirective, StoragePool
from grigri.store.records.tasks import Task

WORDING: dict[type, Callable[[Any, Any, Any], Iterator[str]]] = {
    Model: model_formatters.model,
    User: model_formatters.user,
    Space: model_formatters.space,
    StoragePool: model_formatters.pool,
    Application: workload_formatters.application,
    Resource: workload_formatters.resource,
    StorageDirective: workload_formatters.directive,
    Machine: workload_formatters.machine,
    Unit: workload_formatters.unit,
    Storage: workload_formatters.storage,
    Relation: workload_formatters.relation,
    Offer: model_formatters.offer,
    Secret: model_formatters.secret,
    SecretRevision: model_formatters.revision,
    SecretGrant: model_formatters.grant,
    Annotations: model_formatters.annotations,
    Task: workload_formatters.task,
}
