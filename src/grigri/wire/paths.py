"""The API's URL paths."""

# PUT a .charm file; the reply is its digest.
CHARMS = "/v1/charms"
# PUT a resource's file; the reply is its digest.
RESOURCES = "/v1/resources"
# GET the agent's zipapp.
AGENT_SOFTWARE = "/v1/agent/software"
# PUT either end of a tunnel. The client's query has its `model` and `target`.
CLIENT_TUNNEL = "/v1/tunnel"
AGENT_TUNNEL = "/v1/agent/tunnel"
# POST to open an agent's channel.
AGENT_CHANNEL = "/v1/agent/channel"
# The header that names the settings whose defaults a client's environment replaces.
REPLACED_DEFAULTS = "Grigri-Replaced-Defaults"

PAGE = "/dashboard/"
QUESTION = f"{PAGE}api/"
MAX_QUESTION_BYTES = 1024 * 1024


def controller_path(route: str) -> str:
    return f"/v1/{route}"


def model_path(model: str, route: str) -> str:
    """`model` is a UUID, a name or owner/name."""
    escaped = "".join(
        chr(byte) if chr(byte).isalnum() and byte < 128 else f"%{byte:02X}"
        for byte in model.replace("/", ":").encode(errors="replace")
    )
    return f"/v1/models/{escaped.replace('%2D', '-')}/{route}"


def agent_path(route: str) -> str:
    return f"/v1/agent/{route}"


def blob_path(digest: str) -> str:
    """GET a charm or a resource that a unit of the calling machine uses."""
    return f"/v1/agent/blobs/{digest}"
