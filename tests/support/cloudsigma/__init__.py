"""A stand-in for CloudSigma's API 2.0, written from its published description."""

from tests.support.cloudsigma.server import CloudSigma
from tests.support.ground import Ground

__all__ = ["CloudSigma", "ground"]


def ground(folder):
    with CloudSigma(folder) as service:
        account = service.account
        yield Ground(
            service.spec,
            user_data=lambda instance: account.user_data(instance.id),
            power_off=lambda _, instance: account.servers[instance.id].update(status="stopped"),
            held=lambda: [*account.servers, *account.drives],
        )
