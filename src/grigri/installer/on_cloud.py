"""Bootstrapping and destroying a controller on a machine that the client launches in a cloud.

A controller cannot outlive the release of its own machine, so that step is always the client's.
"""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace

from grigri.charms.build.python.venv import Interpreter
from grigri.client.config.files import MACHINE_KEY, ClientFiles
from grigri.client.hosted import not_cleared
from grigri.domain.database_urls import check_reachable_by_others
from grigri.domain.errors import Denied, GrigriError, Unavailable, failing_to
from grigri.domain.ssh_keys import parse_key
from grigri.hosting.bootstrap_machine import (
    Launched,
    LaunchIntent,
    LaunchRequest,
    MachineOptions,
    Preflight,
)
from grigri.hosting.openssh import read_facts
from grigri.hosting.subcommands import API_PORT, BootstrapParams, runs_controller
from grigri.installer import installation
from grigri.installer.bootstrap import check_bootstrap_params, register
from grigri.installer.controller_software import fetch_dependencies
from grigri.installer.launch_folder import LaunchFolder
from grigri.installer.node_hosts import forget_hosts, known_hosts
from grigri.installer.over_ssh import SshRoot, await_api
from grigri.installer.teardown import destroy_nodes
from grigri.retry import polling
from grigri.wire.codec import decode

Notify = Callable[[str], None]

_PAUSE = 0.5
_HOST_KEY = "/etc/ssh/ssh_host_ed25519_key"
# A failure of cloud-init's, such as in the user's own settings, need not stop the installation.
_NEW_HOST_KEY = f"""
cloud-init status --wait >/dev/null 2>&1
set -e
rm -f {_HOST_KEY}.new {_HOST_KEY}.new.pub
ssh-keygen -q -t ed25519 -N '' -C '' -f {_HOST_KEY}.new
echo "key=$(cat {_HOST_KEY}.new.pub)"
"""
_SWAP_HOST_KEY = f"""
set -e
mv {_HOST_KEY}.new {_HOST_KEY}
mv {_HOST_KEY}.new.pub {_HOST_KEY}.pub
systemctl try-reload-or-restart ssh.service || systemctl try-reload-or-restart sshd.service
"""


def bootstrap_on_cloud(
    files: ClientFiles,
    params: BootstrapParams,
    wanted: MachineOptions,
    *,
    keep_broken: bool,
    progress: Notify,
    warn: Notify,
) -> None:
    """Leave a controller serving, or else nothing. The caller holds `bootstrap_lock`."""
    check_bootstrap_params(files, params)
    check_reachable_by_others(params.database)
    folder = LaunchFolder(files, params.name)
    request = LaunchRequest(
        LaunchIntent(params.cloud, *(str(uuid.uuid4()) for _ in range(3))), params, wanted
    )
    try:
        preflight = _prepare(folder, request, progress, warn)
        request = replace(request, keys=folder.new_keys())
        folder.commit(request.intent)
        launched = decode(Launched, folder.run_subcommand("launch", request, progress))
        folder.commit(replace(request.intent, token=launched.machine.token))
        address = _first_login(folder, launched.machine.addresses, preflight.boot_seconds, progress)
        _install(folder, _as_seen_from(launched, params), address, progress)
    except BaseException:
        _give_up(folder, keep_broken, progress, warn)
        raise


def destroy_on_cloud(files: ClientFiles, name: str, *, force: bool) -> list[str]:
    """Workloads go first. If the controller's own cloud is out of reach, even `force` fails."""
    folder, left = LaunchFolder(files, name), []
    if hosts := known_hosts(files, name):
        try:
            left = destroy_nodes(hosts, files.controller(name).get("uuid") or "", force=force)
            # Should the release be cut short, the next try has no more use for the machines.
            forget_hosts(files, name)
            files.update_controller(name, {MACHINE_KEY: ""})
        except GrigriError as error:
            if not force:
                error.cure = error.cure or not_cleared([]).cure
                raise
            left = [f"any other cloud or region that the controller used: {error.cause}"]
    try:
        with failing_to("release the controller's machine"):
            # Nodes that could not be stopped may launch behind the clearing that ends them.
            if left and len(hosts) > 1:
                folder.clear()
            folder.release()
    except GrigriError as error:
        error.cure = (
            f"fix that and run 'grigri kill-controller {name}' to destroy it, or release it by "
            f"hand and delete {folder.path}"
        )
        raise
    return left


def _prepare(
    folder: LaunchFolder, request: LaunchRequest, progress: Notify, warn: Notify
) -> Preflight:
    """All that can fail before a machine costs anything."""
    progress("Checking the cloud")
    preflight = decode(Preflight, folder.run_subcommand("check", request))
    for warning in preflight.warnings:
        warn(warning)
    if preflight.python and runs_controller(preflight.python):
        python = Interpreter(preflight.python, preflight.arch)
        fetch_dependencies(python, request.intent.cloud.type, progress)
    return preflight


def _first_login(
    folder: LaunchFolder, addresses: Sequence[str], seconds: float, progress: Notify
) -> str:
    """Log in, and replace the host key: whoever can read the user data knows the first one."""
    address = _await_login(folder, [a for a in addresses if ":" not in a], seconds, progress)
    host = folder.host(address)
    progress("Waiting for cloud-init to finish")
    with failing_to("replace the machine's host key"):
        said = host.login.run(_NEW_HOST_KEY, root=True, timeout=seconds)
        key = parse_key(read_facts(said)["key"][-1]).bare
        host.run(_SWAP_HOST_KEY, root=True)
    folder.trust(key)
    return _await_login(folder, [address], seconds, progress)


def _await_login(
    folder: LaunchFolder, addresses: Sequence[str], timeout: float, progress: Notify
) -> str:
    """Until cloud-init has done its part, sshd may show another key or refuse the login."""
    for _ in polling(timeout, _PAUSE):
        causes = []
        for address in addresses:
            progress(f"Waiting for SSH at {address}")
            try:
                folder.host(address).run("true")
            except (Unavailable, Denied) as error:
                causes.append(error.cause)
            else:
                return address
    raise Unavailable(
        f"cannot log in to the controller's machine: {'; '.join(causes)}",
        cure="this host must reach its port 22, and its image must have cloud-init",
    )


def _as_seen_from(launched: Launched, params: BootstrapParams) -> BootstrapParams:
    cloud, machine = launched.cloud, launched.machine
    definition = params.definition
    if definition and cloud.endpoint != params.cloud.endpoint:
        definition = replace(
            definition, endpoints=definition.endpoints | {"endpoint": cloud.endpoint}
        )
    public = next(each for each in machine.addresses if ":" not in each)
    return replace(params, cloud=cloud, definition=definition, known_as=public, machine=machine)


def _install(folder: LaunchFolder, params: BootstrapParams, address: str, progress: Notify) -> None:
    host = SshRoot(folder.host(address))
    software = installation.software_for(host, params.cloud.type, progress)
    installation.claim(host)
    installation.upload(host, software, progress)
    made = installation.bootstrap(host, params, progress)
    others = [each for each in made.api_endpoints if not each.startswith("127.")]
    port = params.listening.port or API_PORT
    made = replace(made, api_endpoints=list(dict.fromkeys([f"{address}:{port}", *others])))
    await_api(made, progress)
    progress("Starting the agent of the controller's machine")
    host.run(f"sh -s <<'GRIGRI_MACHINE'\n{made.boot_script}\nGRIGRI_MACHINE")
    folder.finish()
    register(folder.files, params, made, {MACHINE_KEY: address})


def _give_up(folder: LaunchFolder, keep_broken: bool, progress: Notify, warn: Notify) -> None:
    cure = f"run 'grigri kill-controller {folder.name}' to destroy it"
    if keep_broken and folder.intent():
        key = folder.path / "id_ed25519"
        warn(f"keeping what was launched; log in as ubuntu with the key {key}, and {cure}")
        return
    progress("Releasing what was launched")
    try:
        folder.release()
    except GrigriError as error:
        warn(f"cannot release what was launched: {error.cause}; {cure}")
