import zipfile

import pytest

from grigri.agent.unit.charm_deployer import CharmDeployer
from grigri.agent.unit.windows_scripts import with_windows_scripts
from grigri.wire.view import CharmView


@pytest.mark.parametrize(
    ("name", "text", "output", "is_named"),
    [
        ("lib/common.sh", "set -e\r\n", "", True),
        ("lib/common.sh", "\ufeffset -e\n", "", True),
        ("bin/helper", "#!/usr/bin/env bash\r\n", "", True),
        ("settings.env", "A=1\r\n", "./settings.env: line 2: command not found", True),
        ("lib/common.sh", "set -e\n", "lib/common.sh: line 2: command not found", False),
        ("src/charm.py", "#!/usr/bin/python3\r\n", 'File "src/charm.py", line 3', False),
        ("LICENSE", "Apache\r\n", "", False),
        ("venv/tool/setup.sh", "set -e\r\n", "", False),
    ],
)
def test_a_failure_names_only_scripts_saved_on_windows(tmp_path, name, text, output, is_named):
    with zipfile.ZipFile(tmp_path / "a.charm", "w") as archive:
        archive.writestr(name, text)
    charm = tmp_path / "unit/charm"
    CharmDeployer(tmp_path, None).deploy(CharmView("local:app-0", "a", ()), charm)
    cause = with_windows_scripts("exit status 2", charm, output)
    assert f'save "{name}"' in cause if is_named else cause == "exit status 2"
