"""The charms of the scenario. All run the script `dispatch`, which records what they see."""

import shutil
from pathlib import Path

from tests.comparison.packing import pack
from tests.support.charm_files import write_folder

_COMMON = {
    "config.yaml": """\
options:
  script: {type: string, description: What config-changed runs}
  count: {type: int, default: 1, description: A number}
  ratio: {type: float, description: A fraction}
  token: {type: secret, description: A secret of the user}
""",
    "actions.yaml": """\
act:
  description: Runs a script
  additionalProperties: true
  params:
    script: {type: string, default: ""}
    size: {type: integer, default: 3}
""",
    "release": "1\n",
}

_SERVER = """\
name: server
peers: {ring: ring}
provides: {sql: sql}
extra-bindings: {admin: }
resources: {notes: {type: file, filename: notes.txt}}
"""
_CLIENT = """\
name: client
requires: {backend: sql}
storage:
  data: {type: filesystem, location: /srv/data, minimum-size: 1M}
  logs: {type: filesystem, multiple: {range: 0-2}, minimum-size: 1M}
"""
_SIDECAR = """\
name: sidecar
subordinate: true
requires: {host: {interface: juju-info, scope: container}}
"""

_CHARMS = {
    "server": (_SERVER, {}),
    "server-2": (
        _SERVER.replace("ring: ring", "ring: ring, gossip: gossip"),
        {
            "release": "2\n",
            "config.yaml": _COMMON["config.yaml"].replace("default: 1", "default: 2"),
        },
    ),
    "client": (_CLIENT, {}),
    "sidecar": (_SIDECAR, {}),
}


def write_charms(folder):
    """Write NAME.charm for each, and two files for a resource."""
    for name, (metadata, files) in _CHARMS.items():
        metadata += "summary: A probe\ndescription: It records what it sees.\n"
        source = write_folder(folder / name, _COMMON | files | {"metadata.yaml": metadata})
        shutil.copy(Path(__file__).with_name("dispatch"), source)
        pack(source)
    write_folder(folder, {"first.txt": "first\n", "second.txt": "second\n"})
