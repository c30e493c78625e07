"""Every command that asks a controller, run by users of each level of access."""

import shlex
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from grigri.cli import catalog
from grigri.domain.charm import Action, ResourceNeed, StorageNeed
from grigri.store.database import sqlite_url
from grigri.wire.access import GrantController
from tests.support.accounts import add_user
from tests.support.in_process import connect
from tests.support.two_models import relate_db_to_web
from tests.support.world import DB, PLAIN, WEB

ROLES = ("login", "read", "write", "admin", "superuser")
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + "A" * 43
RICH = replace(
    PLAIN,
    actions={"greet": Action("Greets", {"type": "object"})},
    resources={"site": ResourceNeed("file", "site.tar")},
    storage={"data": StorageNeed("filesystem", count_min=0, count_max=3)},
)
SET_UP = f"""
add-secret key value=one
add-space inner
add-ssh-key "{KEY} old"
add-storage plain/0 data
add-user ops
consume default.db elsewhere -m shop
create-storage-pool quick tmpfs
integrate site db
run plain/0 greet --background
"""
# By the lowest role that may run it. A line that ends in "?" is allowed, but fails in this model.
LINES = {
    "login": """
        change-user-password --no-prompt
        clouds -c test
        controllers --refresh
        credentials -c test
        find-offers ?
        models
        show-controller
        show-offer admin/default.db ?
        show-user
        snapshots
        users
        whoami
    """,
    "read": """
        actions plain
        application-storage plain
        config plain
        constraints plain
        debug-log
        events plain
        show-relation db:ring
        disabled-commands
        export-bundle
        faults
        history
        machines
        model-config
        model-constraints
        offers
        operations
        payloads
        reload-spaces
        resources plain/0
        secrets
        show-action plain greet
        show-application plain
        show-machine 0
        show-model
        show-operation 1
        show-secret key
        show-space inner
        show-status-log plain/0
        show-storage data/0
        show-task 2
        show-unit db/0
        spaces
        ssh-keys
        status
        storage
        storage-pools
        subnets
        switch admin/default
        upgrade-model
        users admin/default
        wait site
        wait site --for unknown
        wait-for application site --query true
        why
    """,
    "write": """
        add-machine
        add-secret other value=two
        add-storage plain/0 data
        add-unit plain
        application-storage plain data=2
        attach-storage plain/0 data/0 ?
        bind plain inner --force
        cancel-task 2
        config plain size=2
        consume admin/shop.none ?
        create-storage-pool slow rootfs
        deploy local:plain-0 other
        detach-storage data/0
        expose plain
        grant-secret key plain
        integrate site db ?
        model-config extra-info=x
        remove-application plain
        remove-machine 0 --force
        remove-relation site db
        remove-saas none ?
        remove-secret key
        remove-storage data/0 --force
        remove-storage-pool quick
        remove-unit plain/0
        resolved --all
        resume-relation 1
        retry-provisioning --all
        revoke-secret key plain
        run plain/0 greet --background
        set-application-base plain ubuntu@22.04
        set-constraints plain cores=1
        set-model-constraints cores=1
        start-machine 0 --no-wait
        stop-machine 0 --no-wait
        suspend-relation 1
        trust plain
        unexpose plain
        update-secret key value=two
        update-storage-pool quick type=rootfs
        disable-command all
        enable-command all
    """,
    "admin": f"""
        add-space outer
        add-ssh-key "{KEY[:-1]}B new"
        create-snapshot base ?
        destroy-model admin/default --dry-run
        exec --all --background true
        fire plain/0 start --dry-run
        inject-fault hold-hooks plain
        clear-faults
        set-leader db/0
        grant ops read admin/default
        move-to-space inner 192.0.2.0/24 ?
        offer db:sql other
        remove-offer db --force -y
        remove-space inner
        remove-ssh-key old
        rename-space inner outer
        revoke ops read admin/default
        show-secret key --reveal
    """,
    "superuser": """
        add-model other --no-switch
        add-user other
        audit
        audit-log
        change-user-password ops --reset
        controller-config
        controller-config auditing-enabled=false
        disable-user ops
        disabled-commands --all
        enable-destroy-controller
        enable-user ops
        grant ops superuser
        grant-cloud ops add-model simulated
        model-defaults
        model-defaults extra-info=x
        remove-user ops -y
        revoke ops login
        revoke-cloud ops add-model simulated
        set-credential simulated empty
    """,
}
# These need the client alone, or real hosts, files and connections: tests/e2e runs them.
ELSEWHERE = """
alert-rules chaos crashdump
add-cloud add-credential add-image attach-resource autoload-credentials bootstrap charm-resources
completion create-backup dashboard debug-hooks default-credential default-region destroy-controller
diff-bundle download enable-ha find help images import-ssh-key info juju-shim kill-controller login
logout pack port-forward refresh regions register remove-cloud remove-credential remove-image
restore-backup scp show-cloud show-credential ssh unregister update-cloud update-credential
remove-snapshot restore-snapshot
debug-code start-controller stop-controller upgrade-controller version
"""
REFUSALS = ("permission denied", 'model "admin/default" not found', "is not the name of a model")


@pytest.fixture
def store_url(tmp_path):
    return sqlite_url(tmp_path / "store.db")


def cases():
    for role, text in LINES.items():
        for line in text.strip().splitlines():
            yield role, shlex.split(line.removesuffix("?")), line.endswith("?")


def other_formats(name):
    flags = [flag for flag in catalog.load(name).flags if flag.key == "format"]
    return [each for flag in flags for each in flag.summary.partition("(")[2][:-1].split("|")[1:]]


def test_every_command_is_run_here_or_left_to_other_tests():
    named = {words[0] for _, words, _ in cases()} | set(ELSEWHERE.split())
    assert {command.name for command in catalog.all_commands()} <= named


@pytest.mark.slow
def test_a_command_works_from_its_role_up_and_is_refused_below(world, run, monkeypatch, tmp_path):
    grigri = connect(world, run, monkeypatch)
    relate_db_to_web(world, DB)
    world.deploy(RICH)
    world.deploy(WEB, name="site")
    for line in SET_UP.strip().splitlines():
        done = grigri(*shlex.split(line))
        assert done.code == 0, done.err
    for role in ROLES:
        add_user(world, f"has-{role}", role if role in ("read", "write", "admin") else None)
    world.call(GrantController("has-superuser", "superuser"))
    world.settle()
    faults = []
    with (
        closing(sqlite3.connect(tmp_path / "store.db")) as store,
        closing(sqlite3.connect(":memory:")) as saved,
    ):
        store.execute("PRAGMA synchronous=OFF")
        store.backup(saved)
        for needed, words, fails in cases():
            below = ROLES[: ROLES.index(needed)]
            answer = "a long password\n" if "password" in words[0] else "y\n"
            tries = [(role, words) for role in (*below, needed)]
            if needed in ("login", "read"):  # What a user sees depends on who they are.
                tries += [(needed, [*words, "--format", each]) for each in other_formats(words[0])]
                tries += [(role, words) for role in ROLES[len(below) + 1 :]]
            for role, line in tries:
                done = grigri(*line, user=f"has-{role}", stdin=answer)
                is_refused = done.code == 1 and any(each in done.err for each in REFUSALS)
                works = done.code == 0 or (fails and not is_refused)
                if "unexpected" in done.err or not (is_refused if role in below else works):
                    faults.append(f"{role}: {shlex.join(line)}: {done.code} {done.err}")
            saved.backup(store)
    assert not faults, "\n".join(faults)
