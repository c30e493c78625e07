"""A Python script that systemd runs for one unit. Each method is safe to repeat."""

import json
import shutil
import subprocess
from pathlib import Path

# With Type=notify, starting the service returns only once the script says that it listens.
UNIT_FILE = """\
[Unit]
Description=Workload of {unit}
After=network.target
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart=/usr/bin/python3 {home}/server.py {home}/settings.json
Restart=on-failure
RestartSec=1
NoNewPrivileges=yes

[Install]
WantedBy=multi-user.target
"""


class Service:
    def __init__(self, unit: str, script: Path):
        self._unit = unit
        self._script = script
        self._name = unit.replace("/", "-")
        self._home = Path("/opt", self._name)
        self._unit_file = Path("/etc/systemd/system", f"{self._name}.service")

    def run(self, settings: dict[str, object]) -> bool:
        """Have the script running with these settings. False if it cannot start."""
        files = {
            self._home / "server.py": self._script.read_text(),
            self._home / "settings.json": json.dumps(settings),
            self._unit_file: UNIT_FILE.format(unit=self._unit, home=self._home),
        }
        current = all(path.exists() and path.read_text() == text for path, text in files.items())
        if current and self._systemctl("is-active"):
            return True
        # Stopped before the files change, so that a running service never has stale settings.
        if self._unit_file.exists():
            self._systemctl("stop")
        self._home.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            path.write_text(text)
        return self._systemctl("enable", "--now")

    def remove(self) -> None:
        if self._unit_file.exists():
            self._systemctl("disable", "--now")
            self._unit_file.unlink()
        shutil.rmtree(self._home, ignore_errors=True)

    def _systemctl(self, *arguments: str) -> bool:
        return subprocess.run(["systemctl", "--quiet", *arguments, self._name]).returncode == 0
