"""The limits that a controller's settings put on what agents keep and send."""

from grigri.domain.bags import MAX_BAG_BYTES
from grigri.domain.frozen import frozen


@frozen
class AgentLimits:
    """Part of every agent's view, so that a hook hears of a limit from the tool that meets it."""

    charm_state_bytes: int = 2 * 2**20
    relation_data_bytes: int = MAX_BAG_BYTES
    log_file_bytes: int = 10 * 2**20
    log_file_backups: int = 2
