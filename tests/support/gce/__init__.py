"""A stand-in for Google Compute Engine: a simulation, held to Google's discovery document."""

import contextlib
import threading

from tests.support.gce.server import Service
from tests.support.ground import Ground


@contextlib.contextmanager
def gce_stand_in(guests=None, tls=None):
    """Leaving it fails if any request or reply broke the discovery document."""
    with Service(guests, tls) as service:
        thread = threading.Thread(target=service.serve_forever, args=[0.02])
        thread.start()
        try:
            yield service
        finally:
            service.shutdown()
            thread.join()
    assert service.breaches == []


def ground(_folder):
    with gce_stand_in() as service:
        compute = service.compute
        yield Ground(
            service.spec,
            user_data=lambda it: compute.user_data(it.id),
            power_off=lambda _, it: compute.instance(it.id).update(status="TERMINATED"),
            held=compute.leftovers,
            open_ports=lambda it: {int(each.split("/")[0]) for each in compute.openings(it.id)},
        )
