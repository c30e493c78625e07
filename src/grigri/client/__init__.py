"""The Python client: `Client.for_model().call(Status())`, and the files that tell it where."""

from grigri.client.api import Client
from grigri.client.files import ClientFiles

__all__ = ["Client", "ClientFiles"]
