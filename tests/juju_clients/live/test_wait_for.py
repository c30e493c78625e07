"""The real client's `wait-for` follows a model, and grigri's own gives the same answers."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from grigri.cli.query.scopes import SCOPES

RECORDING = "wait_for"
CHARM = "tests/juju_clients/charms/sidecar"

SUBJECTS = [
    *("application db", "application sidecar", "unit db/0", "unit sidecar/0"),
    *("machine 0", "model default", "model controller"),
]
# Juju fails on this one.
BROKEN = {("application", "machines")}
QUERIES = [
    ("application db", 'name=="db" && (status=="idle" || status=="active")'),
    ("application db", 'forEach(units, u => u.life=="alive" && startsWith(u.name, "db"))'),
    ("application db", "len(units) == 1 && print(exposed) || 1 > 0 && print(1.5) > 1.25"),
    ("unit db/0", "forEach(machines, _ => print(_.id); _.'status' == 'started');"),
    ("unit sidecar/0", 'int(machine-id) <= 0 && endsWith(principal, "/0") && len("é") == 2'),
    ("machine 0", 'supported-containers[0] == "lxd" && TRUE'),
    ("model default", 'print(config["name"]) == name && config["automatically-retry-hooks"]'),
    ("model default", "units"),
]
FAILING = [
    ("application nothing", "true"),
    ("application db", "0.5"),
    ("model controller", "forEach(units, u => true)"),
    ("unit db/0", 'status == "active"'),
    ("unit db/0", 'life == "alive'),
    ("model default", 'config["absent"]'),
    ("unit db", "true"),
]


def both(session, juju, subject, *flags):
    line = ("wait-for", *subject.split(), *flags)
    return juju.run(*line), session.site.grigri.run(*line)


def check_same(session, juju, subject, *flags):
    theirs, ours = both(session, juju, subject, *flags, "--timeout", "30s")
    assert theirs.returncode == 0, theirs.stderr
    assert (ours.returncode, ours.stdout, ours.stderr) == (0, theirs.stdout, theirs.stderr)


def test_it_follows_a_deployment_from_before_it_begins(session, juju):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(juju.run, "wait-for", "application", "db")
        session.grigri("deploy", "db", "--channel", "14/stable")
        done = waiting.result()
    assert (done.returncode, done.stdout) == (0, "properties:\n  life: alive\n  status: active\n")
    session.grigri("deploy", CHARM)
    session.grigri("integrate", "db", "sidecar")
    session.wait("--for", "active")


@pytest.mark.parametrize("subject", SUBJECTS)
def test_both_give_every_identifier_the_same_value(session, juju, subject):
    kind = subject.split()[0]
    names = [name for name in SCOPES[kind] if (kind, name) not in BROKEN]
    each = (f"len({n}) >= 0" if SCOPES[kind][n].type.member_kind else f"{n} == {n}" for n in names)
    check_same(session, juju, subject, "--query", " && ".join(each))


@pytest.mark.parametrize("subject", ["application db", "unit db/0", "machine 0", "model default"])
def test_both_have_the_same_default(session, juju, subject):
    check_same(session, juju, subject)


@pytest.mark.parametrize(("subject", "query"), QUERIES)
def test_both_give_the_same_output(session, juju, subject, query):
    check_same(session, juju, subject, "--query", query)


def test_both_run_a_loop_in_a_loop(session, juju):
    """Juju's summary of this varies from run to run."""
    query = 'forEach(applications, a => forEach(a.units, u => print(u.life) == "alive"))'
    check_same(session, juju, "model default", "--query", query, "--summary=false")


@pytest.mark.parametrize(("subject", "query"), FAILING)
def test_both_fail_with_the_same_code(session, juju, subject, query):
    theirs, ours = both(session, juju, subject, "--query", query, "--timeout", "1s")
    assert ours.returncode == theirs.returncode != 0
    assert ("timed out waiting" in ours.stderr) == ("timed out waiting" in theirs.stderr)
