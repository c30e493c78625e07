"""The shipped rules, as promtool checks and evaluates them."""

import re
from pathlib import Path
from typing import get_args

import pytest
import yaml

from grigri.controller.api.scraping import GAUGES
from grigri.operations.status.why.causes import CauseName
from grigri.wire.why import Severity
from tests.support.prometheus import promtool

ROOT = Path(__file__).parents[2]
RULES = ROOT / "src/grigri/cli/alert_rules.yml"
ALERTS = [rule for each in yaml.safe_load(RULES.read_text())["groups"] for rule in each["rules"]]
MODEL = 'job="grigri", owner="admin", model="shop"'


def cause(name, severity):
    return f'grigri_cause{{{MODEL}, cause="{name}", severity="{severity}", entity="web/0"'


# A series less its node, its value on each of two nodes, the minutes until the alert fires, and
# how many alerts that makes.
CASES = {
    "GrigriHookFailed": (cause("hook-failed", "error"), (1, 1), 1, 1),
    "GrigriRolloutFailed": (cause("rollout-failed", "error"), (1, 1), 0, 1),
    "GrigriRolloutPaused": (cause("rollout-paused", "blocked"), (1, 1), 30, 1),
    "GrigriRolloutSlow": (cause("rollout-running", "waiting"), (1, 1), 240, 1),
    "GrigriRolledBack": (f'grigri_rollout_seconds{{{MODEL}, state="rolled-back"', (5, 6), 0, 1),
    "GrigriError": (cause("machine-down", "error"), (1, 1), 2, 1),
    "GrigriBlocked": (cause("charm-blocked", "blocked"), (1, 1), 10, 1),
    "GrigriWarning": (cause("machine-warning", "warning"), (1, 1), 10, 1),
    "GrigriStuck": (cause("hook-slow", "waiting"), (1, 1), 30, 1),
    "GrigriModelUnreadable": (f"grigri_model_up{{{MODEL}", (0, 0), 5, 1),
    "GrigriModelsHidden": ('grigri_models_hidden{job="grigri"', (2, 2), 10, 1),
    "GrigriControllerDown": ('up{job="grigri"', (0, 0), 2, 1),
    "GrigriNodeDown": ('up{job="grigri-staging"', (1, 0), 5, 1),
    "GrigriDatabaseDown": ('grigri_database_up{job="grigri"', (0, 0), 2, 2),
    "GrigriDiskNearlyFull": ('grigri_database_free_bytes{job="grigri"', (10**6, 10**11), 10, 1),
}


def firing_at(minute, alert=None, count=0):
    samples = [{"labels": f'{{alertname="{alert}"}}', "value": count}] if alert else []
    query = 'count by (alertname) (ALERTS{alertstate="firing"})'
    return {"expr": query, "eval_time": f"{minute}m", "exp_samples": samples}


def scenario(alert, start, values, minute, count):
    series = [
        {"series": f'{start}, instance="node-{node}"}}', "values": f"_ {value}+0x249 stale"}
        for node, value in enumerate(values)
    ]
    checks = [firing_at(minute), firing_at(minute + 1, alert, count), firing_at(250, alert, count)]
    return {"interval": "1m", "input_series": series, "promql_expr_test": [*checks, firing_at(252)]}


@pytest.mark.slow
def test_each_fault_fires_its_one_alert_on_time_and_until_it_ends(tmp_path):
    assert [rule["alert"] for rule in ALERTS] == list(CASES)
    tests = [scenario(alert, *case) for alert, case in CASES.items()]
    (file := tmp_path / "test.yml").write_text(
        yaml.safe_dump({"rule_files": [str(RULES)], "evaluation_interval": "1m", "tests": tests})
    )
    promtool("check", "rules", "--lint-fatal", RULES)
    promtool("test", "rules", file)


def test_the_rules_name_only_what_is_served_and_cover_every_severity():
    queries = " ".join(rule["expr"] for rule in ALERTS)
    assert set(re.findall(r"grigri_(\w+)", queries)) <= set(GAUGES)
    causes = "|".join(re.findall(r'cause[!=~]+"(.+?)"', queries)).split("|")
    assert set(causes) <= set(get_args(CauseName))
    assert set(re.findall(r'severity="(.+?)"', queries)) == set(get_args(Severity))


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("why.md", get_args(CauseName)),
        ("alerts.md", list(CASES)),
        ("alerts.md", [f"grigri_{name}" for name in GAUGES]),
    ],
)
def test_the_manual_lists_every_cause_alert_and_gauge(page, names):
    text = (ROOT / "docs/how-to" / page).read_text()
    assert [name for name in names if f"`{name}`" not in text] == []
