"""The charms of the model. A hook runs the function of its name in the charm's script, if any."""

from tests.comparison.packing import pack
from tests.support.charm_files import write_folder

_DISPATCH = """\
#!/bin/bash -e
{functions}
hook=$(basename "$JUJU_DISPATCH_PATH")
if [ "$(type -t "$hook")" = function ]; then "$hook"; fi
"""

_DB = {
    "metadata.yaml": """\
peers: {ring: ring}
provides: {sql: sql, reports: {interface: sql, limit: 3}}
extra-bindings: {admin: }
resources: {notes: {type: file, filename: notes.txt, description: Some notes}}
""",
    "config.yaml": """\
options:
  name: {type: string, default: main, description: A name}
  motto: {type: string, description: "Two\\nlines\\n"}
  blank: {type: string, default: "", description: Nothing}
  count: {type: int, default: 1, description: A number}
  ratio: {type: float, default: 0.5, description: A fraction}
  fast: {type: boolean, default: false, description: A switch}
  token: {type: secret, description: A secret}
""",
    "actions.yaml": """\
dump:
  description: Writes a dump
  params:
    file: {type: string, description: Where to}
    level: {type: integer, default: 3, minimum: 1}
  required: [file]
  additionalProperties: false
refuse: {parallel: true, execution-group: slow}
""",
    "version": "v1-abc\n",
    "functions": """\
start() {
    if [ $JUJU_UNIT_NAME = db/0 ]; then open-port 5432; open-port 6000-6010/udp; open-port icmp; fi
    application-version-set 14.2; status-set active ready; juju-log -l WARNING started
    resource-get notes
}
leader-elected() { status-set --application active serving; }
ring-relation-created() { relation-set name=$JUJU_UNIT_NAME; }
sql-relation-joined() {
    relation-set port=5432
    if [ "$(is-leader)" = True ]; then relation-set --app database=main; fi
}
dump() {
    action-log halfway; action-set size=12 file.name="$(action-get file)"
    echo out; echo err >&2
}
refuse() { action-set tried=yes; action-fail "not today"; }
""",
}
_WEB = {
    "metadata.yaml": """\
requires: {backend: sql}
storage: {data: {type: filesystem, location: /srv/data, minimum-size: 1M}}
""",
    "functions": """\
start() { status-set blocked "needs a name"; }
backend-relation-joined() { relation-set user=web; }
""",
}
_CHARMS = {
    "db": _DB,
    "web": _WEB,
    "sidecar": {
        "metadata.yaml": """\
subordinate: true
requires: {host: {interface: juju-info, scope: container}}
""",
        "functions": "",
    },
    "broken": {
        "metadata.yaml": "requires: {backend: sql}\n",
        "functions": "start() { exit 1; }",
    },
}


def write_charms(folder):
    """Write NAME.charm for each."""
    for name, files in _CHARMS.items():
        heading = f"name: {name}\nsummary: A {name}\ndescription: The {name} of a test.\n"
        files = files | {"metadata.yaml": heading + files["metadata.yaml"]}
        files["dispatch"] = _DISPATCH.format(functions=files.pop("functions"))
        pack(write_folder(folder / name, files))
