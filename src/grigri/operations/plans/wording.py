"""What a change to each kind of record is called. A plan's lines are in the order of the table.

Each function is given a record before and after, which differ. None stands for one that is absent.
"""

from collections.abc import Callable, Iterator
from typing import Any

from grigri.operations.plans import model_wording, workload_wording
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
    Model: model_wording.model,
    User: model_wording.user,
    Space: model_wording.space,
    StoragePool: model_wording.pool,
    Application: workload_wording.application,
    Resource: workload_wording.resource,
    StorageDirective: workload_wording.directive,
    Machine: workload_wording.machine,
    Unit: workload_wording.unit,
    Storage: workload_wording.storage,
    Relation: workload_wording.relation,
    Offer: model_wording.offer,
    Secret: model_wording.secret,
    SecretRevision: model_wording.revision,
    SecretGrant: model_wording.grant,
    Annotations: model_wording.annotations,
    Task: workload_wording.task,
}
