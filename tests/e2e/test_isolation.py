"""What a charm does stays in its machine, and a destroyed controller leaves nothing."""

import json
import os
import secrets
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from grigri import __path__ as package_path
from grigri.clouds.local.cgroups import cgroup_mount, end_cgroup
from tests.support.sandboxes import leftovers, processes, require_sandboxes
from tests.support.services import require
from tests.support.shell_charms import write_shell_charm

NAME = f"grigri-test-{secrets.token_hex(4)}"
FILES = [Path("/etc", NAME), Path("/etc/systemd/system", f"{NAME}.service")]
SERVER = f"""
[ $hook = install ] || exit 0
echo $JUJU_UNIT_NAME > {FILES[0]}
cat > {FILES[1]} <<END
[Service]
ExecStart=/usr/bin/python3 -m http.server --directory /etc 8123
[Install]
WantedBy=multi-user.target
END
systemctl enable --now {NAME}
until bash -c ': < /dev/tcp/127.0.0.1/8123' 2>/dev/null; do sleep 0.1; done
status-set active
"""
NOBODY = 65534
PYTHON = "/usr/bin/python3"  # The tests' own may lie where other users cannot reach it.


def fetch(address):
    request = rf'printf "GET /{NAME} HTTP/1.0\r\n\r\n" >&3; tail -n 1 <&3'
    return f"bash -c 'exec 3<>/dev/tcp/{address}/8123; {request}'"


def processes_naming(folder):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if os.fsencode(folder) in path.read_bytes():
                found.append(int(path.parent.name))
        except OSError:
            continue
    return found


def test_two_units_write_to_etc_and_listen_on_one_port_and_the_host_has_neither(grigri, tmp_path):
    grigri("deploy", write_shell_charm(tmp_path, SERVER), "-n", 2)
    grigri.wait()

    for unit in ("demo/0", "demo/1"):
        address = grigri.unit(unit)["public-address"]
        assert grigri.shell("demo/0", fetch(address)).strip() == unit
    assert [path for path in FILES if path.exists()] == []
    assert not Path("/etc/systemd/system/multi-user.target.wants", FILES[1].name).is_symlink()
    assert subprocess.check_output(["ss", "-Hltn", "sport = 8123"]) == b""


def test_destroy_controller_leaves_no_process_mount_link_or_folder(fresh, tmp_path):
    fresh("deploy", write_shell_charm(tmp_path / "charm", SERVER))
    fresh.wait()
    home = fresh.data / "controllers/local"
    assert processes(home / "cloud")
    assert fresh.controller_pid() in processes_naming(home)

    fresh("destroy-controller", "local", "--destroy-all-models", "--no-prompt")

    assert leftovers(home / "cloud") == []
    assert processes_naming(home) == []
    assert not home.exists()


@pytest.fixture
def as_nobody():
    """Runs a script as an ordinary user who owns a cgroup, on a host with no route out."""
    require_sandboxes()
    require(os.geteuid() == 0, "root, to stand in for another user")
    tag = subprocess.check_output([PYTHON, "-c", "import sys; print(sys.implementation.cache_tag)"])
    require(tag.decode().strip() == sys.implementation.cache_tag, f"the tests' Python at {PYTHON}")
    with tempfile.TemporaryDirectory(prefix="grigri-test-", dir="/tmp") as name:
        home, cgroup = Path(name), cgroup_mount() / Path(name).name
        (cgroup / "shell").mkdir(parents=True)
        write_shell_charm(home / "charm", SERVER)
        for path in (home, cgroup, cgroup / "cgroup.procs"):
            os.chown(path, NOBODY, NOBODY)
        yield lambda script: run_as_nobody(home, cgroup, script)
        end_cgroup(cgroup)


def run_as_nobody(home, cgroup, script):
    prepare = f"""
        echo $$ > {cgroup}/shell/cgroup.procs
        ip link set lo up
        mkdir -p packages source/grigri
        mount --bind -o ro "$1" packages
        mount --bind -o ro "$2" source/grigri
        setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups sh -ec "$3"
    """
    lent = [sysconfig.get_path("purelib"), *package_path]
    script = f'grigri() {{ {PYTHON} -m grigri "$@"; }}\n{script}'
    done = subprocess.run(
        ["unshare", "--mount", "--net", "sh", "-ec", prepare, "sh", *lent, script],
        cwd=home,
        env={
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": str(home),
            "PYTHONPATH": f"{home}/source:{home}/packages",
        },
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout, home / ".local/share/grigri/controllers/local"


def test_an_ordinary_user_deploys_waits_and_destroys(as_nobody):
    output, home = as_nobody(f"""
        grigri deploy ./charm >&2
        grigri wait --timeout 120s
        grigri status --format json
        grigri exec --unit demo/0 -- cat {FILES[0]}
        test -d .local/share/grigri/controllers/local/cloud
        grigri destroy-controller local --destroy-all-models --no-prompt
    """)

    status, written = json.JSONDecoder().raw_decode(output)
    unit = status["applications"]["demo"]["units"]["demo/0"]
    assert unit["workload-status"]["current"] == "active"
    assert output[written:].strip() == "demo/0"
    assert [path for path in FILES if path.exists()] == []
    assert leftovers(home / "cloud") == []
    assert processes_naming(home) == []
