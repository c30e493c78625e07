"""The names that users' scripts depend on: commands, flags, and the keys of real output."""

import json
import re
import subprocess
import sys

# Each reads what `populate` has made, in the model `shop`.
_COMMANDS = """\
status
status -m blog
machines
show-machine 0
show-application web
show-unit db/0
show-unit web/0
show-status-log db/0
config web
config web word=third --dry-run
constraints web
resources web
actions db
operations
show-operation 1
show-task 2
secrets
show-secret key --reveal
storage
show-storage data/0
storage-pools
offers
show-offer admin/shop.db
find-offers
spaces
show-space spare
subnets
models
show-model
model-config
model-constraints
model-defaults
disabled-commands -m blog
controllers
show-controller
controller-config
users
show-user reader
whoami
clouds
show-cloud rack
regions rack
credentials
show-credential rack key
why
audit
audit-log
version --all
run db/0 greet name=again
exec --unit db/0 true
""".splitlines()
_PYTHON = """
import json
from grigri.client import Client, GetConfig, ListModels, Status
with Client.for_model("shop") as client:
    requests = (GetConfig("web"), ListModels(), Status())
    print(json.dumps({type(each).__name__: client.call(each) for each in requests}))
"""
# Secrets' ids, UUIDs, the other side of an offer, and a machine's subnet differ on each run.
_RANDOM = re.compile(r"^[0-9a-v]{20}$|[0-9a-f-]{32,}|^\d+\.\d+\.\d+\.\d+/\d+$")


def lines_of(file):
    return set(file.read_text().splitlines())


def commands_in(reference):
    """Lines like `deploy` and `deploy --to`, from the text of the command reference."""
    for section in reference.split("\n## ")[1:]:
        name = section.split()[0]
        yield name
        for aliases in re.findall(r"^Aliases: (.+)", section, re.MULTILINE):
            yield from (f"{name} {alias}" for alias in aliases.split(", "))
        for flags in re.findall(r"^ +(-[\w-]+(?:, -[\w-]+)*)", section, re.MULTILINE):
            yield from (f"{name} {flag}" for flag in flags.split(", "))


def printed(grigri, commands):
    """What each prints as JSON."""
    shop, found = grigri.on("shop"), {}
    for line in commands:
        command, *words = line.split()
        done = shop.run(command, "--format", "json", *words)  # `why` exits 1 if it finds a cause
        assert done.stdout, f"{line}: {done.stderr}"
        found[line] = json.loads(done.stdout)
    return found


def outputs(grigri):
    """Of every command that has keys to keep, and of the Python client."""
    returned = subprocess.check_output([sys.executable, "-c", _PYTHON], env=grigri.env)
    return printed(grigri, _COMMANDS) | json.loads(returned)


def key_paths(documents):
    """Lines like `status: .model.name`. Each ends at a value; a list adds `[]`."""
    return {f"{name}: {path}" for name, each in documents.items() for path in _paths(each, "")}


def _paths(value, path):
    if isinstance(value, dict) and value:
        for key, each in value.items():
            yield from _paths(each, f"{path}.{_RANDOM.sub('*', key)}")
    elif isinstance(value, list) and value:
        for each in value:
            yield from _paths(each, f"{path}[]")
    elif path:
        yield path
