"""alert-rules: the Prometheus rules that go with the controller's metrics."""

from importlib.resources import files

from grigri.cli.command import Arguments, Command
from grigri.cli.terminal import terminal


@Command("")
def alert_rules(_args: Arguments) -> None:
    """Print alerting rules for Prometheus.

    They are for the metrics that a controller of this release serves at /metrics. Save them, and
    name the file under rule_files in prometheus.yml.

    Examples:
        grigri alert-rules > grigri.rules.yml
    """
    terminal.write(files("grigri.cli").joinpath("alert_rules.yml").read_text())
