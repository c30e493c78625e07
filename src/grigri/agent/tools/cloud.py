"""Tools for the cloud."""

from grigri.agent.tools.command import Call, Tool
from grigri.agent.tools.formats import Fields
from grigri.wire.networks import GetCloudCredential


def credential_get(call: Call) -> object:
    """Print the model's cloud and its credential. The application must be trusted."""
    call.at_most(0)
    return Fields(call.context.ask(GetCloudCredential(call.context.unit.name)))


TOOLS = (Tool("credential-get", "", credential_get, prints=True),)
