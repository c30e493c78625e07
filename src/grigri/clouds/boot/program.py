"""The Python text inside the boot script: it fetches the agent, and reports each stage.

`B` holds its facts, and its one argument names the function to run. Python 3.5 can run it, so that
a Python that is too old for the agent can say so. It is terse, as user data is scarce.
"""

PROGRAM = r"""
import binascii, json, os, re, socket, ssl, sys, time
conf, tag = B["conf"], B["tag"]
home, tools = "/var/lib/juju/agents/" + tag, "/var/lib/juju/tools/" + tag
service = "jujud-" + tag + ".service"
wants = "/etc/systemd/system/multi-user.target.wants/"
enrolled = os.path.exists(home + "/password")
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
def ask(route, body=b"", timeout=600):
    end, pause = time.monotonic() + timeout, 0.05
    while True:
        for address in conf["addresses"]:
            try:
                return exchange(address, route, body)
            except OSError as error:
                if time.monotonic() > end:
                    raise OSError("cannot reach the controller at %s: %s" % (address, error))
        time.sleep(pause)
        pause = min(pause * 2, 5)
def report(now, timeout=600, **news):
    global stage
    stage = now
    ask("POST " + B["report"], json.dumps(dict(news, stage=now)).encode(), timeout)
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
def installed():
    try:
        with open(home + "/agent.conf") as file:
            found = json.load(file)
    except FileNotFoundError:
        return False
    if enrolled and found["user"] != conf["user"]:
        raise OSError("this host is a machine of another model; remove /var/lib/juju to reuse it")
    return enrolled or found == conf and os.path.lexists(wants + service)
def install():
    if sys.version_info < (3, 10):
        raise OSError("python3 is %d.%d, and the agent needs 3.10 or later; use a newer base"
                      % sys.version_info[:2])
    report("downloading the agent")
    write(tools + "/agent.pyz", ask("GET " + B["software"]), 0o644)
    write(home + "/agent.conf", json.dumps(conf).encode(), 0o600)
    jujud = '#!/bin/sh\nexec "%s" -IS %s/agent.pyz "$@"\n' % (sys.executable, tools)
    write(tools + "/jujud", jujud.encode(), 0o755)
    write("/etc/systemd/system/" + service, B["service"].encode(), 0o644)
    os.makedirs(wants, exist_ok=True)
    if not os.path.lexists(wants + service):
        os.symlink("../" + service, wants + service)
def boot():
    if not installed():
        install()
    if not enrolled:
        report("starting the agent")
    start()
"""

# With cloudinit-userdata the program runs in steps, around the user's commands.
STEPS = r"""
def faults():
    for log in B["logs"]:
        with open("/var/log/grigri-%s.log" % log, errors="replace") as file:
            marks = re.split(r"\n#grigri (\d+) (\S+)\n", file.read())[2:] + ["", "end"]
        for name, output, status, after in zip(*(marks[i::3] for i in (0, 1, 2, 3))):
            ended = after == "end"
            if name not in ("agent", "done", "end") and (ended or status != "0"):
                how = "exited " + status + " and ended the shell" * ended
                how = how if status else "was cut off"
                said = output.strip().splitlines()[-1:]
                words = ["cloudinit-userdata", name + " " + how] + [line[:200] for line in said]
                words = words[name.startswith(("enable-os-", "snap-")):]
                yield ": ".join(words), ended and name.startswith("preruncmd")
def account(now):
    for fault, fatal in list(faults()):
        if fatal:
            raise OSError(fault)
        report(now, warning=fault)
    report(now)
def before():
    if installed():
        sys.exit(3)
    try:
        report(B["first"], 0)
    except OSError:
        pass
def between():
    install()
    account("running postruncmd")
def after():
    if not enrolled:
        account("starting the agent")
    if not installed():
        sys.exit("ERROR cannot boot: the agent was not installed; see /var/log/grigri-runcmd.log")
    start()
"""

# A program of its own. `snap set` would show a proxy's password in the process list.
SNAPD = r"""
import base64, http.client, json, os, re, socket, subprocess, sys, urllib.parse, urllib.request
settings, options = B["settings"], B["options"]
def snap(*words, **more):
    subprocess.run(("/usr/bin/snap",) + words, check=True, capture_output=True, timeout=300, **more)
try:
    assertions = settings.get("store-assertions", "")
    if "store-proxy-url" in settings:
        url = urllib.parse.urlsplit(settings["store-proxy-url"].rstrip("/"))
        login, _, host = url.netloc.rpartition("@")
        place = "%s://%s%s/v2/auth/store/assertions" % (url.scheme, host, url.path)
        request = urllib.request.Request(place)
        if login:
            basic = base64.b64encode(urllib.parse.unquote(login).encode()).decode()
            request.add_unredirected_header("Authorization", "Basic " + basic)
        assertions = urllib.request.urlopen(request, timeout=60).read(1 << 20).decode()
        options["proxy.store"] = re.search(r"(?m)^store: (\S+)", assertions).group(1)
    snap("wait", "system", "seed.loaded")
    if assertions:
        snap("ack", "/dev/stdin", input=assertions.encode())
    if options:
        link = http.client.HTTPConnection("localhost")
        link.sock = socket.socket(socket.AF_UNIX)
        link.sock.connect("/run/snapd.socket")
        link.request("PUT", "/v2/snaps/system/conf", json.dumps(options))
        snap("watch", json.load(link.getresponse())["change"])
except Exception as error:
    sys.exit("cannot set up snapd (%s); the agent tries again, and logs why" % type(error).__name__)
os.makedirs(os.path.dirname(B["record"]), exist_ok=True)
with open(os.open(B["record"], os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
    json.dump(settings, file)
"""

MAIN = r"""
stage = "checking the host"
os.umask(0o22)
try:
    tls.load_verify_locations(cadata=conf["ca_cert"])
    globals()[sys.argv[1]]()
except Exception as error:
    print("ERROR cannot boot, while %s: %s" % (stage, error), file=sys.stderr)
    try:
        report(stage, 20, failure=str(error))
    finally:
        os._exit(1)
"""
