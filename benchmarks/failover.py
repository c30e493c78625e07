"""How long a killed node holds up requests and provisioning."""

import os
import signal
from collections.abc import Iterator

import psycopg

from benchmarks.deploying import empty_data
from benchmarks.frame import Figure, interleaved, timed
from tests.support.postgresql import postgresql_server

_HOLDER = """
SELECT pid FROM models JOIN leases ON model_uuid = uuid JOIN nodes USING (fence)
WHERE name = 'bench'
"""


def failover() -> Iterator[Figure]:
    with postgresql_server(durable=True) as server, empty_data() as grigri:
        url = server.new_database()
        grigri("bootstrap", "local", "ha", "--database", url, "--add-model", "bench")

        def add_machine(*, kill: bool) -> float:
            grigri("enable-ha")
            if kill:
                with psycopg.connect(url) as connection:
                    [(pid,)] = connection.execute(_HOLDER)
                os.kill(pid, signal.SIGKILL)
            return timed(lambda: (grigri("add-machine"), grigri.wait()))

        trials = {
            "kill of the model's node, to a new machine started": lambda: add_machine(kill=True),
            "add-machine to started, with no kill": lambda: add_machine(kill=False),
        }
        yield Figure(*interleaved(5, trials), at_most=5)
