"""A stand-in for CloudSigma's API 2.0, written from its published description."""

from tests.support.cloudsigma.server import CloudSigma
from tests.support.ground import Ground

__all__ = ["CloudSigma", "ground"]


def ground(folder):
    with CloudSigma(folder) as service:
        yield Ground(
            service.spec, user_data=lambda instance: service.account.user_data(instance.id)
        )
