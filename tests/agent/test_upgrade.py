"""The real agent replaces itself, against a stand-in controller."""

import hashlib
import io
import json
import zipfile
from dataclasses import replace

import pytest

from grigri import VERSION
from grigri.agent.unit.journal import Journal
from grigri.domain.errors import Unsupported
from grigri.wire import paths
from grigri.wire.agent import ReportMachine, ReportRelease
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

START_UP = ["install", "leader-elected", "config-changed", "start"]


def serve_newer(machine, software=None, **view):
    software = software or b"#!newer\n" + machine.layout.software.read_bytes()
    machine.files[paths.AGENT_SOFTWARE] = software
    machine.update(agent_digest=hashlib.sha256(software).hexdigest(), **view)


def is_upgraded(machine):
    return machine.sent(ReportRelease)[-1].digest == machine.view.agent_digest


@pytest.fixture
def settled(machine):
    machine.deploy("app/0")
    machine.settled("app/0")
    return machine


def test_an_agent_that_starts_out_of_date_replaces_itself_before_it_asks_anything_else(settled):
    settled.kill()
    serve_newer(settled)
    settled.requests.clear()
    settled.start()
    eventually(lambda: settled.sent(ReportMachine))
    old, new, facts = settled.requests[:3]
    assert old.release == VERSION and old.digest != new.digest == settled.view.agent_digest
    assert isinstance(facts, ReportMachine)


def test_the_next_agent_finds_a_large_journal_in_the_format_that_every_release_reads(settled):
    journal = Journal(path := settled.layout.unit("app/0").journal)
    journal.save(seen=replace(journal.record.seen, leader_settings="x" * 5000))
    assert json.loads(path.read_bytes())["format"] == 2
    serve_newer(settled)
    eventually(lambda: is_upgraded(settled))
    assert json.loads(path.read_bytes())["format"] == 1
    assert Journal(path).record == journal.record


@pytest.mark.parametrize("fields", [{"units": "renamed"}, {"units": {}, "unit_names": []}])
def test_a_view_of_another_release_is_never_acted_on(settled, fields):
    with settled.changed:
        serve_newer(settled)
        settled.other_view = vars(settled.view) | fields
    eventually(lambda: settled.downloads[-1] == paths.AGENT_SOFTWARE)
    settled.other_view = None
    eventually(lambda: is_upgraded(settled))
    assert settled.run("app/0", "true").status == "completed"
    assert settled.hooks("app/0") == START_UP


def test_a_running_task_ends_first(settled):
    gate = settled.root / "gate"
    script = f"touch {gate}; while [ -e {gate} ]; do sleep 0.02; done"
    task = settled.enqueue("app/0", script, parallel=True)
    eventually(gate.exists)
    serve_newer(settled)
    eventually(settled.layout.software.with_suffix(".new").exists)
    gate.unlink()
    assert settled.end_of(task).status == "completed"
    eventually(lambda: is_upgraded(settled))


def test_a_cancelled_task_and_a_removed_units_hook_do_not_hold_it_up(machine):
    task = machine.enqueue("0", f"touch {machine.root}/task; sleep 600", parallel=True)
    machine.deploy("stuck/0", f"touch {machine.root}/hook; sleep 600")
    eventually(lambda: (machine.root / "task").exists() and (machine.root / "hook").exists())
    serve_newer(machine, units={}, tasks=(replace(machine.view.tasks[0], aborting=True),))
    assert machine.end_of(task).status == "aborted"
    eventually(lambda: is_upgraded(machine))


def test_an_agent_with_a_module_that_does_not_load_is_not_installed(settled):
    good, broken = settled.layout.software.read_bytes(), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(good)) as old, zipfile.ZipFile(broken, "w") as new:
        for name in old.namelist():
            if not name.startswith("grigri/agent/unit/resolver."):
                new.writestr(name, old.read(name))
    serve_newer(settled, broken.getvalue())
    assert "resolver" in eventually(lambda: settled.sent(ReportRelease)[-1].failure)
    assert settled.layout.software.read_bytes() == good


def test_an_agent_that_cannot_start_is_not_installed_and_the_cause_is_reported(settled):
    good = settled.layout.software.read_bytes()
    serve_newer(settled, b"raise SystemExit('it needs a newer Python')")
    failure = eventually(lambda: settled.sent(ReportRelease)[-1].failure)
    assert failure == "the new agent does not start: it needs a newer Python"
    assert settled.layout.software.read_bytes() == good
    serve_newer(settled)
    eventually(lambda: is_upgraded(settled))
    assert settled.sent(ReportRelease)[-1].failure == ""


def test_an_agent_follows_a_controller_that_is_too_old_to_hear_its_release(settled):
    settled.refusals[ReportRelease] = Unsupported("unknown request")
    serve_newer(settled)
    eventually(lambda: is_upgraded(settled))
    assert settled.run("app/0", "true").status == "completed"
    assert settled.layout.software.read_bytes() == settled.files[paths.AGENT_SOFTWARE]
