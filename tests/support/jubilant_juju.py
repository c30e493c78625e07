"""Released Jubilant on the shim, and charms whose libraries come from the tests' environment."""

import contextlib
import shutil
import textwrap
from importlib import metadata

import jubilant
import yaml
from packaging.requirements import Requirement

from tests.support.charm_files import write_folder
from tests.support.cli import shimmed


class _Juju(jubilant.Juju):
    def wait(self, ready, *, delay=0.3, **options):
        return super().wait(ready, delay=delay, **options)


@contextlib.contextmanager
def driving(command, shims):
    """Jubilant on the command's model. It reads this process's environment, so that is set."""
    with shimmed(command, shims):
        yield _Juju(model=command.model, wait_timeout=150)


def ops_charm(folder, metadata_yaml, source):
    """Write an ops charm. As in charmcraft.yaml, its metadata may hold `config` and `actions`."""
    declared = yaml.safe_load(metadata_yaml)
    documents = {key: declared.pop(key) for key in ("config", "actions") if key in declared}
    documents["metadata"] = {"summary": "A charm", "description": "For tests", **declared}
    files = {f"{name}.yaml": yaml.safe_dump(document) for name, document in documents.items()}
    write_folder(folder, {**files, "src/charm.py": textwrap.dedent(source)})
    vendor(folder / "lib", "ops")
    return folder


def vendor(folder, name, *, dependencies=True):
    """Copy an installed distribution and those that it needs, less compiled code and scripts."""
    distribution = metadata.distribution(name)
    for file in distribution.files:
        if file.parts[0] != ".." and file.suffix not in (".so", ".pyc"):
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file.locate(), folder / file)
    for needed in map(Requirement, distribution.requires or ()):
        if dependencies and (not needed.marker or needed.marker.evaluate({"extra": ""})):
            vendor(folder, needed.name)
