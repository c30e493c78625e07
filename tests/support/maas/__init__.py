"""A stand-in for MAAS's API 2.0, written from the region controller's source.

with maas_stand_in() as maas:
    cloud = MaasCloud(maas.spec, context)
    maas.after["allocate"] = hang_up     # it acts, and the reply is lost
    maas.taken()                         # the host names of the nodes that have an owner
"""

from tests.support.ground import Ground
from tests.support.maas.nodes import Refusal
from tests.support.maas.server import ADMIN_KEY, KEY, OTHER_KEY, HangUp, maas_stand_in

__all__ = ["ADMIN_KEY", "KEY", "OTHER_KEY", "ground", "hang_up", "maas_stand_in", "refuse"]


def hang_up(_perform):
    raise HangUp


def refuse(status, body=""):
    def step_in(_perform):
        raise Refusal(status, body)

    return step_in


def ground(_folder, faults=(), *, erases_disks=False):
    """`faults` are what the release of each deployment meets."""
    with maas_stand_in() as maas:

        def arm(_perform):
            for node in maas.nodes:
                if node.status == "Allocated":
                    node.faults = list(faults)

        def power_off(_cloud, instance):
            maas.node(instance.id).power = "off"

        maas.erases_disks, maas.after["allocate"] = erases_disks, arm
        yield Ground(
            maas.spec,
            user_data=lambda instance: maas.node(instance.id).user_data,
            power_off=power_off,
            shut_down=lambda instance: setattr(maas.node(instance.id), "has_shut_down", True),
            held=maas.taken,
        )
