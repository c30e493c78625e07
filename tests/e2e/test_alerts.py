"""A real Prometheus, set up as the manual says, on a real controller."""

import json
import re
from pathlib import Path

import yaml

from tests.support.prometheus import prometheus
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

MANUAL = Path(__file__).parents[2] / "docs/how-to/alerts.md"
FAILS_UNTIL_FIXED = """
if [ "$hook" = config-changed ] && [ "$(config-get fixed --format json)" = false ]; then
    echo "cannot log in with hunter2" >&2; exit 1
fi
"""


def set_up_as_in_the_manual(grigri, folder):
    """Only its paths and its address change, and the times, which promtool's tests cover."""
    grigri("add-user", "prometheus")
    grigri("change-user-password", "prometheus", "--no-prompt", stdin="scraper-password\n")
    grigri("grant", "prometheus", "read", "controller", grigri.model)
    (folder / "grigri-password").write_text("scraper-password\n")
    (folder / "grigri-ca.pem").write_text(grigri("controller-config", "ca-cert"))
    (folder / "grigri.rules.yml").write_text(re.sub(r"for: 30s", "for: 1s", grigri("alert-rules")))
    address = grigri.json("show-controller")["local"]["details"]["api-endpoints"][0]
    example = re.search(r"```yaml\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    example = example.replace("10.0.0.5:17070", f"127.0.0.1:{address.rpartition(':')[2]}")
    config = yaml.safe_load(example.replace("/etc/prometheus", str(folder)))
    return config | {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}}


def test_a_failed_hook_fires_an_alert_that_names_it_until_it_is_cured(grigri, tmp_path):
    options = {"config.yaml": "options: {fixed: {type: boolean, default: false}}"}
    grigri("deploy", write_shell_charm(tmp_path / "demo", FAILS_UNTIL_FIXED, options))
    with prometheus(tmp_path, set_up_as_in_the_manual(grigri, tmp_path)) as read:

        def firing():
            return [each for each in read("alerts")["alerts"] if each["state"] == "firing"]

        (alert,) = eventually(firing, timeout=120)
        named = {"alertname": "GrigriHookFailed", "model": grigri.model, "application": "demo"}
        named |= {"unit": "demo/0", "cause": "hook-failed", "hook": "config-changed"}
        assert named.items() <= alert["labels"].items()
        assert alert["annotations"]["summary"] == (
            f"The config-changed hook of demo/0 failed in model admin/{grigri.model}"
        )
        assert "hunter2" not in json.dumps(read('query?query={job="grigri"}'))
        command = re.search(r"'grigri (.+)'", alert["annotations"]["description"])[1]
        eventually(lambda: "hunter2" in grigri(*command.split()))

        grigri("config", "demo", "fixed=true")
        grigri.run("resolved", "demo/0")  # An automatic retry may have come first.
        eventually(lambda: not firing())
