"""A folder of Terraform files, run by OpenTofu or Terraform with a provider that was built."""

import json
import re
import shutil
from pathlib import Path

from tests.juju_clients.session import built
from tests.juju_clients.sites import CONTROLLER

# The provider's faults under OpenTofu 1.11, which are worked around as the manual says.
_UPDATED = "Missing Resource Identity After Update"
_GONE = r"Missing Resource Identity After Read\s+with (\S+),"
_MAX_APPLIES = 5
_QUIET = {"TF_INPUT": "0", "TF_CLI_ARGS": "-no-color", "CHECKPOINT_DISABLE": "1"}


def connection(site):
    """The arguments of the provider's block."""
    details, account = site.files.controller(CONTROLLER), site.files.account(CONTROLLER)
    return {
        "controller_addresses": ",".join(details["api-endpoints"]),
        "username": account["user"],
        "password": account["password"],
        "ca_certificate": details["ca-cert"],
    }


def environment(site):
    names = ("JUJU_CONTROLLER_ADDRESSES", "JUJU_USERNAME", "JUJU_PASSWORD", "JUJU_CA_CERT")
    return dict(zip(names, connection(site).values(), strict=True))


class Workspace:
    """`provider` is the variable that names the provider's program."""

    def __init__(self, session, name, provider, files=(), **variables):
        self.folder = session.folder / name
        self.folder.mkdir()
        for file in ("provider.tf", *files):
            shutil.copy(Path(__file__).with_name(file), self.folder)
        override = f'"juju/juju" = "{built(provider).parent}"'
        settings = self.folder / "terraformrc"
        settings.write_text(f"provider_installation {{\n dev_overrides {{ {override} }}\n}}\n")
        variables |= _QUIET | {"TF_CLI_CONFIG_FILE": settings}
        self._program = session.program("terraform", "TEST_TERRAFORM", **variables)

    def __call__(self, *args):
        return self._program(*args, cwd=self.folder)

    def write(self, name, document):
        (self.folder / f"{name}.json").write_text(json.dumps(document))

    def apply(self, *flags):
        """One call at a time, so that a replay can keep their order."""
        command = ("apply", "-auto-approve", "-parallelism=1", *flags)
        for _ in range(_MAX_APPLIES):
            done = self._program.run(*command, cwd=self.folder)
            if set(re.findall("^Error: (.*)", done.stderr, re.MULTILINE)) != {_UPDATED}:
                break
        assert done.returncode == 0, done.stderr

    def plan(self):
        """For each resource that would change: "create", "delete", or the arguments that would."""
        with self._program.session.recorder.paused():
            done = self._program.run("plan", "-out=plan", cwd=self.folder)
        if gone := re.findall(_GONE, done.stderr):
            self("state", "rm", *gone)
            return self.plan()
        assert done.returncode == 0, done.stderr
        resources = self._show("plan").get("resource_changes", ())
        changes = {each["address"]: each["change"] for each in resources}
        return {at: _summary(each) for at, each in changes.items() if each["actions"] != ["no-op"]}

    def state(self):
        """The attributes of each resource and data source."""
        root = self._show().get("values", {}).get("root_module", {})
        return {each["address"]: each["values"] for each in root.get("resources", ())}

    def _show(self, *plan):
        with self._program.session.recorder.paused():
            return json.loads(self("show", "-json", *plan))


def _summary(change):
    if not (change["before"] and change["after"]):
        return change["actions"][0]
    return sorted(key for key, value in change["after"].items() if change["before"][key] != value)
