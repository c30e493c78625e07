"""The storage commands on one sandbox, with a shell charm that records what its hooks saw."""

import pytest

from tests.support.charm_files import METADATA
from tests.support.cli import AS_ROOT
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

STORAGE = """
storage:
  data: {type: filesystem, location: /srv/data}
  cache: {type: filesystem, multiple: {range: 0-3}}
  raw: {type: block, multiple: {range: 0-1}}
"""
LOGS = "  logs: {type: filesystem, location: /srv/logs, read-only: true}\n"
SCRIPT = """
case $hook in
*-storage-*)
    where=$(storage-get location)
    storage-get --help | grep -qxF -- "-s  (= $JUJU_STORAGE_ID)" # ops 2 reads this
    mountpoint -q "$where"
    echo "$hook $JUJU_STORAGE_ID" >> /root/ran ;;
install | upgrade-charm | start) echo "$hook" >> /root/ran ;;
stop) [ ! -e /root/hold ] ;;
esac
"""
CACHE = "/var/lib/juju/storage/cache"
CONTENT = "/var/lib/juju/filesystems"
# It had no boot service and no lines in fstab, so a service could write beneath the mount.
AS_THE_FIRST_RELEASE_LEFT_IT = f"""
umount /srv/data; echo hidden > /srv/data/lost; mount --bind {CONTENT}/data-1 /srv/data
rm /etc/systemd/system/grigri-storage.service /etc/systemd/system/*/grigri-storage.service
: > /etc/fstab
sed -i 's/,"restored":0//' /var/lib/juju/agents/machine-0/storage/*.json
systemd-run --quiet --on-active=1 --timer-property=AccuracySec=1 systemctl restart jujud-machine-0
"""
# It starts before the agent does, and notes what it finds.
EARLY_SERVICE = f"""
cat > /etc/systemd/system/early.service <<END
[Unit]
Before=jujud-machine-0.service
[Service]
Type=oneshot
ExecStart=sh -c 'ls /srv/data; findmnt -no FSTYPE {CACHE}/0; test -w /srv/logs || echo ro'
StandardOutput=file:/run/early
[Install]
WantedBy=multi-user.target
END
systemctl enable --quiet early
"""


def charm(folder, storage=STORAGE, script=SCRIPT):
    return write_shell_charm(folder, script, {"metadata.yaml": METADATA + storage})


@pytest.fixture(scope="module")
def cli(shared_model, tmp_path_factory):
    shared_model("create-storage-pool", "memory", "tmpfs")
    shared_model("add-machine")
    folder = charm(tmp_path_factory.mktemp("charm"))
    shared_model("deploy", folder, "--to", "0", "--storage", "cache=memory,8M")
    shared_model.wait()
    return shared_model


def ran(cli):
    """The hooks since the last call."""
    cli.wait()
    return cli.shell("0", "cat /root/ran; : > /root/ran").splitlines()


def test_storage_is_attached_before_install_and_listed(cli):
    assert ran(cli) == [
        "cache-storage-attached cache/0",
        "data-storage-attached data/1",
        "install",
        "start",
    ]
    assert [" ".join(line.split()) for line in cli("storage").splitlines()[1:]] == [
        f"demo/0 cache/0 filesystem memory {CACHE}/0 8 MiB attached",
        "demo/0 data/1 filesystem rootfs /srv/data 1.0 GiB attached",
    ]
    shown = cli.json("show-storage", "data/1")["data/1"]
    assert shown["attachments"]["units"]["demo/0"]["location"] == "/srv/data"
    assert cli.json("storage", "--volume") == {}
    assert "not found" in cli.refused("show-storage", "data/9")


def test_a_pool_is_listed_and_can_be_removed_only_when_unused(cli):
    cli("create-storage-pool", "spare", "tmpfs")
    assert list(cli.json("storage-pools", "--provider", "tmpfs")) == ["memory", "spare", "tmpfs"]
    assert "tmpfs ignores attributes" in cli.run("update-storage-pool", "spare", "a=b").stderr
    assert cli.json("storage-pools")["spare"]["attrs"] == {"a": "b"}
    assert "used by cache/0, demo" in cli.refused("remove-storage-pool", "memory")
    cli("remove-storage-pool", "spare")
    assert cli("storage-pools", "--name", "spare,memory").split()[3:] == ["memory", "tmpfs"]


def test_a_loop_device_is_refused_at_once_in_a_sandbox(cli):
    for directive in ("raw", "cache=loop"):
        assert "needs a loop device" in cli.refused("add-storage", "demo/0", directive)
    assert list(cli.json("storage")["storage"]) == ["cache/0", "data/1"]


def test_added_storage_keeps_its_content_while_it_is_detached(cli):
    cli("add-storage", "demo/0", "cache=rootfs")
    cli.wait()
    cli.shell("0", f"echo kept > {CACHE}/2/note")
    cli("detach-storage", "cache/2")
    assert ran(cli) == ["cache-storage-attached cache/2", "cache-storage-detaching cache/2"]
    assert cli.shell("demo/0", f"storage-list cache; ls {CACHE}") == "cache/0\n0\n"
    cli("attach-storage", "demo/0", "cache/2")
    assert ran(cli) == ["cache-storage-attached cache/2"]
    assert cli.shell("0", f"cat {CACHE}/2/note") == "kept\n"


def test_a_refresh_adds_the_storage_that_the_new_charm_needs(cli, tmp_path):
    cli("refresh", "demo", "--path", charm(tmp_path, STORAGE + LOGS), "--storage", "logs=tmpfs,4M")
    assert ran(cli) == ["upgrade-charm", "logs-storage-attached logs/3"]
    assert cli.shell("0", "findmnt -no FSTYPE,SIZE /srv/logs").split() == ["tmpfs", "4M"]
    assert "Read-only" in cli.shell("0", "touch /srv/logs/note 2>&1 || true")


def test_after_a_reboot_storage_is_back_before_services_and_only_tmpfs_is_empty(cli):
    cli.shell("0", f"touch /run/before /srv/data/note {CACHE}/0/note\n{EARLY_SERVICE}")
    cli.run("exec", "--unit", "demo/0", "--", "systemctl reboot")  # It may cut its own task off.
    ask = ("exec", "--unit", "demo/0", "--", "test -e /run/before || echo back")
    eventually(lambda: cli.run(*ask).stdout == "back\n")
    assert ran(cli) == ["start"]
    seen = cli.shell("0", f"ls /srv/data; findmnt -no FSTYPE {CACHE}/0; ls {CACHE}/0")
    assert seen.split() == ["note", "tmpfs"]
    assert cli.shell("0", "cat /run/early").split() == ["note", "tmpfs", "ro"]


def test_storage_that_the_boot_has_mounted_stays_away_once_it_is_detached(cli):
    cli("detach-storage", "cache/2")
    cli.wait()
    assert cli.shell("0", f"systemctl restart early; ls {CACHE}") == "0\n"
    cli("attach-storage", "demo/0", "cache/2")
    cli.wait()
    assert cli.shell("0", f"cat {CACHE}/2/note") == "kept\n"


def reboot(cli, script):
    cli.shell("0", f"touch /run/before; {script}")
    cli.run("exec", "--machine", "0", "--", f"{AS_ROOT}systemctl reboot")
    ask = ("exec", "--machine", "0", "--", "test -e /run/before || echo back")
    eventually(lambda: cli.run(*ask).stdout == "back\n")


def test_where_storage_fails_at_boot_nothing_can_write_and_status_says_so(cli):
    def status():
        return cli.json("storage")["storage"]["data/1"]["status"]

    writer = "sed -i 's|ls /srv/data|touch /srv/data/early 2>\\&1|' /etc/systemd/system/early.*"
    reboot(cli, f"{writer}; mv {CONTENT}/data-1 /root/away")
    assert "Read-only file system" in cli.shell("0", "cat /run/early")
    eventually(lambda: status()["current"] == "error")
    assert f"{CONTENT}/data-1 is missing" in status()["message"]
    assert "data-1 is missing" in cli.refused("wait")
    cli.shell("0", f"mv -T /root/away {CONTENT}/data-1")
    eventually(lambda: status()["current"] == "attached")
    eventually(lambda: cli.run("wait").returncode == 0)
    assert cli.shell("0", "ls /srv/data") == "note\n"


def test_a_new_agent_takes_over_old_storage_and_brings_out_writes_that_it_hid(cli):
    cli.shell("0", AS_THE_FIRST_RELEASE_LEFT_IT)
    ask = ("exec", "--machine", "0", "--", "cat /srv/data.displaced-1/lost")
    eventually(lambda: cli.run(*ask).stdout == "hidden\n")
    cli.wait()
    seen = cli.shell("0", "ls /srv/data; systemctl is-enabled grigri-storage; cat /etc/fstab")
    assert seen.startswith("note\nenabled\n") and " /srv/data " in seen


def test_a_size_that_the_machine_does_not_have_fails(cli):
    cli("add-storage", "demo/0", "cache=rootfs,900T")
    assert "943718400M was asked for" in cli.refused("wait")
    cli("remove-storage", "--force", "cache/4")
    cli.wait()


@pytest.mark.parametrize("force", [(), ("--force", "--no-wait")])
@pytest.mark.parametrize("destroy", [(), ("--destroy-storage",)])
def test_a_removed_unit_takes_its_content_only_if_told(cli, tmp_path, force, destroy):
    name = f"brief{len(force)}{len(destroy)}"
    storage = f"storage: {{{name}: {{type: filesystem, location: /srv/brief}}}}"
    cli("deploy", charm(tmp_path, storage, "true"), name, "--to", "0")
    cli.wait()
    own = f"/var/lib/juju/agents/unit-{name}-0/charm/own"
    mount = f"mkdir -p {own} /root/own; touch /root/own/file; mount --bind /root/own {own}"
    cli.shell("0", f"echo kept > /srv/brief/note; {mount}")
    prompt = cli.run("remove-unit", f"{name}/0", *force, *destroy, stdin="y\n").stderr
    assert (f"will {'destroy' if destroy else 'remove'} storage {name}/") in prompt
    assert (f"leave its content in {CONTENT}/{name}-" in prompt) == (not destroy)
    cli.wait()
    eventually(lambda: name not in cli.shell("0", "ls /var/lib/juju/agents; cat /etc/fstab"))
    seen = cli.shell("0", f"ls /root/own; cat {CONTENT}/{name}-*/note 2>/dev/null || true")
    assert seen == ("file\n" if destroy else "file\nkept\n")


def test_a_unit_removed_by_force_leaves_nothing_on_a_machine_that_stays_if_told(cli, tmp_path):
    cli.shell("0", f"rm -r {CONTENT}/brief*")
    cli("deploy", write_shell_charm(tmp_path), "neighbour", "--to", "0")
    cli("detach-storage", "cache/2")
    cli.wait()
    cli("remove-unit", "demo/0", "--force", "--no-wait", "--no-prompt", "--destroy-storage")
    left = "findmnt -rno TARGET | grep -E '^/srv/|/juju/(stor|file)'; ls /var/lib/juju/filesystems"
    eventually(lambda: cli.shell("0", left) == "")
    cli.wait()
    assert cli.json("storage") == {}
    assert cli.shell("0", "cat /etc/fstab") == ""


def test_destroying_a_model_detaches_its_storage_before_stop_and_ends(cli):
    cli("add-unit", "demo", "--to", "0")
    cli("model-config", "automatically-retry-hooks=false")
    cli.wait()
    cli.shell("0", "touch /root/hold; rm /root/ran")
    destroy = ("destroy-model", cli.model, "--destroy-storage", "--no-prompt")
    assert "stop" in cli.refused(*destroy)
    assert cli.json("storage") == {}
    seen = cli.shell("0", "cut -d ' ' -f 1 /root/ran; ls /var/lib/juju/filesystems; rm /root/hold")
    assert seen.split() == [f"{name}-storage-detaching" for name in ("cache", "data", "logs")]
    cli("resolved", "demo/1")
    eventually(
        lambda: cli.model not in [each["short-name"] for each in cli.json("models")["models"]]
    )
