"""Actions, commands, payloads, the log and past statuses, through the real client."""

import pytest

RECORDING = "tasks"


@pytest.fixture(scope="module", autouse=True)
def worker(session):
    session.grigri("deploy", "./tests/juju_clients/charms/worker")
    session.grigri("add-unit", "worker", "--to", "0")
    session.wait()


def test_actions_are_listed_with_their_parameters(juju):
    assert juju.json("actions", "worker")["greet"] == "Greets someone"
    assert juju.json("actions", "worker", "--schema")["greet"]["properties"]["name"]["default"]
    assert "How often" in juju("show-action", "worker", "greet")


def test_run_gives_each_units_results(juju):
    done = juju.json("run", "worker/0", "worker/1", "greet", "name=you", "times=2")
    assert [each["results"]["greeting"] for each in done.values()] == ["hello you"] * 2
    assert "greeting: hello world" in juju("run", "worker/leader", "greet")
    assert "failed: no luck" in juju("run", "worker/0", "give-up")


def test_what_cannot_be_scheduled_says_why(juju):
    assert 'action "dance" not defined' in juju.run("run", "worker/0", "dance").stderr
    assert "must have type integer" in juju.run("run", "worker/0", "greet", "times=x").stderr


def test_exec_on_units_and_machines(juju):
    assert juju("exec", "--unit", "worker/leader", "is-leader").strip() == "True"
    assert juju.json("exec", "--app", "worker", "true").keys() == {"worker/0", "worker/1"}
    assert juju("exec", "--all", "--", "echo", "a b").strip() == "a b"
    assert "return code 3" in juju.refused("exec", "--machine", "0", "exit 3")
    assert "not found" in juju.refused("exec", "--unit", "worker/7", "true")


def test_progress_is_shown_until_a_task_is_cancelled(session, juju):
    told = juju.refused("run", "worker/0", "linger", "--wait", "5s")
    assert told.index("first") < told.index("second") < told.index("timed out")
    [(operation, running)] = juju.json("operations", "--status", "running").items()
    [task] = running["tasks"]
    assert "aborting" in juju("cancel-task", task)
    session.wait()
    assert juju.json("show-task", task)["status"] == "aborted"
    assert juju.json("show-operation", operation)["action"]["name"] == "linger"


def test_a_task_in_the_background_is_awaited_later(juju):
    task = juju.run("run", "worker/1", "greet", "--background").stderr.split("task ")[1].split()[0]
    assert "hello world" in juju("show-task", task, "--wait", "60s")
    assert len(juju.json("operations", "--units", "worker/1", "--actions", "greet")) >= 2
    assert len(juju.json("operations", "--limit", "1", "--offset", "1")) == 1


def test_payloads_are_listed(juju):
    [payload] = juju.json("payloads", "worker/1")
    assert (payload["id"], payload["machine"], payload["tags"]) == ("pid-1", "0", ["nightly"])


def test_the_log_is_filtered_and_limited(juju):
    whole = juju("debug-log", "--replay", "--no-tail").splitlines()
    assert juju("debug-log", "--replay", "--limit", "2").splitlines() == whole[:2]
    assert juju("debug-log", "--limit", "2").splitlines() == whole[-2:]
    warned = juju("debug-log", "--replay", "--level", "WARNING", "-i", "worker/1", "--ms", "--date")
    assert warned.startswith("unit-worker-1: 20") and warned.endswith("has started\n")
    assert "unit-worker" not in juju("debug-log", "--replay", "--exclude", "worker")


@pytest.mark.parametrize(
    "kind, entity, state",
    [
        ("unit", "worker/0", "active"),
        ("workload", "worker/0", "active"),
        ("juju-unit", "worker/0", "idle"),
        ("juju-machine", "0", "started"),
        ("machine", "0", "running"),
        ("model", None, "available"),
    ],
)
def test_past_statuses_are_shown(juju, kind, entity, state):
    past = juju.json("show-status-log", "--type", kind, "--days", "1", *filter(None, [entity]))
    assert state in [each["status"] for each in past]


@pytest.mark.parametrize("form", ["tabular", "yaml", "line", "oneline", "short", "summary"])
def test_status_in_every_format(juju, form):
    assert "worker" in juju("status", "--format", form, "--relations", "--storage", "worker/0")
