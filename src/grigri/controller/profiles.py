"""Applies the LXD profiles of its units' charms to a machine of the cloud's own."""

from grigri.clouds.protocol import PassingFailure, PermanentFailure, Profiled
from grigri.controller.engine import Engine
from grigri.operations.profiles import profile_of, record_profile
from grigri.store.records.controller import Site
from grigri.store.records.machines import Machine

_AGAIN_AFTER = 5.0


def apply_profiles(engine: Engine, uuid: str, machine_id: str) -> float | None:
    with engine.model(uuid) as model:
        machine = model.get(Machine, machine_id)
        if machine is None or machine.life != "alive":
            return None
        profile, site = profile_of(model, machine.id), model.one(Site, machine.site)
    cloud, again = engine.cloud(site.spec), model.now + _AGAIN_AFTER
    if machine.instance_id is None:
        # The next launch reads the profile itself, but one in flight may have read an older one.
        return again if machine.status.state == "pending" else None
    if not isinstance(cloud, Profiled):
        return None
    failure = None
    try:
        cloud.set_profile(machine.instance_id, profile)
    except (PassingFailure, PermanentFailure) as error:
        failure = error
    with engine.model(uuid, writes=True) as model:
        for current in model.find(Machine, id=machine.id):
            record_profile(model, current, str(failure or ""))
    return again if isinstance(failure, PassingFailure) else None
