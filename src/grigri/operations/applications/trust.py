"""Trust: which applications may read the cloud's credential. It is never put in a view."""

from typing import cast

from grigri.domain.documents import without_blanks
from grigri.domain.errors import Denied
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, ModelScope
from grigri.store.records.applications import Application
from grigri.wire.networks import CloudAccess, GetCloudCredential, SetTrust
from grigri.wire.requests import Outcome


@route(access="write", writes=True)
def set_trust(model: ModelScope, request: SetTrust) -> Outcome:
    application = model.application(request.application)
    if application.trust != request.trust:
        model.update(application, trust=request.trust)
        model.wake_application(application.name)
    return model.outcome()


@route(access="agent", writes=False)
def get_cloud_credential(model: AgentScope, request: GetCloudCredential) -> CloudAccess:
    if not model.one(Application, model.own_unit(request.unit).application).trust:
        raise Denied("cannot access cloud credentials: permission denied")
    cloud = model.cloud_binding.spec
    attributes = dict(cloud.credential)
    credential = {"auth-type": attributes.pop("auth-type", "empty"), "attrs": attributes}
    document = {
        "type": cloud.type,
        "name": cloud.name,
        "region": cloud.region,
        "endpoint": cloud.endpoint,
        "credential": cloud.credential and credential,
        "is-controller-cloud": model.cloud_binding.name == model.controller.site,
    }
    return cast(CloudAccess, without_blanks(document))
