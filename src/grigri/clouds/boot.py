"""The one script that turns a Linux host with systemd and python3 into a machine.

It is safe to repeat. It starts Python once and `systemctl` once, and the credential reaches
Python on standard input, so that it shows in no command line and no log. It must fit, with a
user's commands, into 16 KB of cloud-init user data.
"""

import json
from dataclasses import dataclass, field

from grigri.domain.names import machine_tag
from grigri.domain.userdata import UserData
from grigri.wire import paths
from grigri.wire.agent import ReportBoot, agent_user
from grigri.wire.connection import SERVER_NAME


@dataclass(frozen=True)
class Boot:
    model_uuid: str
    machine: str
    addresses: tuple[str, ...]  # the controller's: "host:port" or "unix:PATH"
    ca_cert: str
    password: str = field(repr=False)  # good for booting, until the agent enrols
    hostname: str = ""
    authorized_keys: tuple[str, ...] = ()
    userdata: UserData = field(default_factory=UserData)


# KillMode spares what hooks have left running; the agent itself ends a hook that was cut off.
# Exit status 3 means that the machine has been removed.
_SERVICE = """\
[Unit]
Description=grigri agent for {tag}
StartLimitIntervalSec=0
[Service]
ExecStart=/var/lib/juju/tools/{tag}/jujud machine /var/lib/juju/agents/{tag}/agent.conf
Environment=MALLOC_ARENA_MAX=1
Restart=always
RestartSec=200ms
RestartPreventExitStatus=3
SuccessExitStatus=3
KillMode=process
LimitNOFILE=64000
[Install]
WantedBy=multi-user.target
"""

# Python 3.5 can run this, so that a Python that is too old for the agent can say so.
_PROGRAM = r"""
import binascii, json, os, socket, ssl, sys, time
conf, tag = B["conf"], B["tag"]
home, tools = "/var/lib/juju/agents/" + tag, "/var/lib/juju/tools/" + tag
service = "jujud-" + tag + ".service"
tls = ssl.SSLContext(getattr(ssl, "PROTOCOL_TLS_CLIENT", 2))
tls.verify_mode, tls.check_hostname = ssl.CERT_REQUIRED, True
login = binascii.b2a_base64((conf["user"] + ":" + conf["password"]).encode()).decode().strip()
def exchange(address, route, body):
    if address.startswith("unix:"):
        link = socket.socket(socket.AF_UNIX)
        link.connect(address[5:])
    else:
        host, _, port = address.rpartition(":")
        link = socket.create_connection((host.strip("[]"), int(port)), 5)
    link.settimeout(60)
    with tls.wrap_socket(link, server_hostname=B["server"]) as link:
        head = "%s HTTP/1.1\r\nHost: %s\r\nAuthorization: Basic %s\r\nContent-Length: %d\r\n\r\n"
        link.sendall((head % (route, B["server"], login, len(body))).encode() + body)
        reply, size = link.makefile("rb"), 0
        status = reply.readline()[9:12]
        for line in iter(lambda: reply.readline().strip().lower(), b""):
            if line.startswith(b"content-length:"):
                size = int(line[15:])
        body = reply.read(size)
    if status.startswith(b"4"):
        raise ValueError("the controller refused: " + body.decode())
    if status != b"200" or len(body) < size:
        raise OSError("no whole answer from " + address)
    return body
def ask(route, body=b"", patience=600):
    end, pause = time.monotonic() + patience, 0.05
    while True:
        for address in conf["addresses"]:
            try:
                return exchange(address, route, body)
            except OSError as error:
                if time.monotonic() > end:
                    raise OSError("cannot reach the controller at %s: %s" % (address, error))
        time.sleep(pause)
        pause = min(pause * 2, 5)
def report(now, failure=""):
    global stage
    stage = now
    body = json.dumps({"stage": now, "failure": failure}).encode()
    ask("POST " + B["report"], body, 20 if failure else 600)
def write(path, data, mode):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(os.open(path + ".new", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    os.replace(path + ".new", path)
def start():
    with os.popen("systemctl start %s 2>&1 </dev/null || echo failed" % service) as run:
        said = run.read().split()
    if said[-1:] == ["failed"]:
        raise OSError("cannot start %s: %s" % (service, " ".join(said[:-1])))
def install():
    tls.load_verify_locations(cadata=conf["ca_cert"])
    if os.path.exists(home + "/password"):
        with open(home + "/agent.conf") as file:
            if json.load(file)["user"] == conf["user"]:
                return start()
        raise OSError("this host is a machine of another model; remove /var/lib/juju to reuse it")
    if sys.version_info < (3, 10):
        raise OSError("python3 is %d.%d, and the agent needs 3.10 or later; use a newer base"
                      % sys.version_info[:2])
    report("downloading the agent")
    write(tools + "/agent.pyz", ask("GET " + B["software"]), 0o644)
    write(home + "/agent.conf", json.dumps(conf).encode(), 0o600)
    jujud = '#!/bin/sh\nexec "%s" -IS %s/agent.pyz "$@"\n' % (sys.executable, tools)
    write(tools + "/jujud", jujud.encode(), 0o755)
    write("/etc/systemd/system/" + service, B["service"].encode(), 0o644)
    wants = "/etc/systemd/system/multi-user.target.wants/"
    os.makedirs(wants, exist_ok=True)
    if not os.path.lexists(wants + service):
        os.symlink("../" + service, wants + service)
    report("starting the agent")
    start()
stage = "checking the host"
os.umask(0o22)
try:
    install()
except Exception as error:
    print("ERROR cannot boot, while %s: %s" % (stage, error), file=sys.stderr)
    try:
        report(stage, str(error))
    finally:
        os._exit(1)
"""


def boot_script(boot: Boot) -> str:
    """POSIX sh, to run as root. It holds the boot credential."""
    tag = machine_tag(boot.machine)
    facts = {
        "conf": {
            "machine": boot.machine,
            "user": agent_user(boot.model_uuid, boot.machine),
            "password": boot.password,
            "addresses": boot.addresses,
            "ca_cert": boot.ca_cert,
        },
        "tag": tag,
        "server": SERVER_NAME,
        "report": ReportBoot.path(),
        "software": paths.AGENT_SOFTWARE,
        "service": _SERVICE.format(tag=tag),
    }
    # JSON of ASCII strings, lists and mappings is Python too, and is one line.
    return (
        "#!/bin/sh\n"
        "PATH=/usr/bin:/bin:$PATH python3 -IS - <<'GRIGRI_BOOT'\n"
        f"B = {json.dumps(facts)}{_PROGRAM}GRIGRI_BOOT\n"
    )
