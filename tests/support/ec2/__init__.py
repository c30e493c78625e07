"""A stand-in for EC2: moto's server, behind a layer with the rules and faults that moto lacks.

    with lxd_server() as lxd, lxd.network(), ec2_stand_in(guests=Guests(lxd)) as ec2:
        grigri = lxd.grigri(data, cache)
        ec2.introduce(grigri, folder)       # add-cloud and add-credential, as "standin"
        grigri("bootstrap", "standin", "name", "--here")
        grigri("deploy", charm, "--base", "debian@12")
        ec2.instances(), ec2.ingress(id)    # what runs, and what is open on it
        assert ec2.leftovers() == []        # after destroy

With `guests`, an instance's addresses are its guest's. Security groups filter no packets.
"""

from tests.support.ec2.account import ZONES
from tests.support.ec2.faults import HANG_UP, THROTTLED, Refusal
from tests.support.ec2.service import ec2_stand_in, ground

__all__ = ["HANG_UP", "THROTTLED", "ZONES", "Refusal", "ec2_stand_in", "ground"]
