"""The bootstrap machine: checks, launches and releases the instance of a new controller.

This runs on the client's host, with no store. The client saves the `LaunchIntent` before a launch.
All that the cloud makes is tagged with the controller's UUID, so `release` finds it wherever the
launch stopped.
"""

import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from grigri.clouds.boot.cloud_config import controller_config
from grigri.clouds.factory import make_cloud
from grigri.clouds.protocol import (
    Cloud,
    CloudContext,
    HostBound,
    Instance,
    LaunchSpec,
    PassingFailure,
    PermanentFailure,
    Tidied,
    Zoned,
    ZoneFull,
)
from grigri.clouds.settings import cloud_settings, default_config
from grigri.controller.timeouts import CALL_SECONDS, LAUNCH_SECONDS, with_timeout
from grigri.domain.bases import DEFAULT_BASE, Runtime, parse_base
from grigri.domain.cloud import MachineWish
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import GrigriError, Unsupported
from grigri.domain.names import machine_hostname
from grigri.domain.ssh_keys import parse_authorized_keys
from grigri.domain.times import parse_duration
from grigri.hosting.bootstrap_machine import Launched, LaunchIntent, LaunchRequest, Preflight
from grigri.hosting.subcommands import API_PORT, OLDEST_PYTHON, BootstrapMachine, runs_controller
from grigri.operations.models.settings import check_new_proxies, checked_settings, read_userdata
from grigri.operations.networking.firewalls import base_ingress

Progress = Callable[[str], None]

_USUAL_SIZE = parse_constraints("mem=2G")
_ATTEMPTS = 3
_PAUSE = 1.0
_LONGEST_PAUSE = 5.0


def check(request: LaunchRequest, folder: Path) -> Preflight:
    """Refuse what cannot work. Nothing is made in the cloud."""
    warnings: list[str] = []
    config = _config(request, warnings.append)
    cloud = _cloud(request.intent, folder)
    cloud.open()
    runtime = _runtime(cloud, request)
    wish = _wish(request, runtime, config)
    warnings += cloud.check(wish)
    arch = wish.constraints.text("arch") or runtime.arch
    return Preflight(runtime.python, arch, parse_duration(config["boot-timeout"]), warnings)


def launch(request: LaunchRequest, folder: Path, progress: Progress) -> Launched:
    """Returns once the instance runs and has an address."""
    intent, config = request.intent, _config(request, lambda _: None)
    cloud = _cloud(intent, folder)
    wish = _wish(request, _runtime(cloud, request), config)
    from_machine = cloud.admit_machines() if isinstance(cloud, HostBound) else intent.cloud
    zones = cloud.zones(wish) if isinstance(cloud, Zoned) else ()
    instance = _launch_in_any(cloud, _spec(request, wish, config), zones, progress)
    instance = _await_address(cloud, instance, config["boot-timeout"], progress)
    machine = BootstrapMachine(
        controller_uuid=intent.controller_uuid,
        model_uuid=intent.model_uuid,
        token=instance.token,
        instance_id=instance.id,
        base=str(wish.base),
        constraints=str(wish.constraints),
        directive=wish.directive,
        addresses=instance.addresses,
        hardware=instance.hardware,
    )
    return Launched(machine, from_machine)


def release(intent: LaunchIntent, folder: Path) -> None:
    """The controller's own instance goes first, so that it cannot launch behind the clearing."""
    cloud = _cloud(intent, folder)
    for instance in with_timeout(CALL_SECONDS, partial(cloud.find, intent.token)):
        with_timeout(CALL_SECONDS, partial(cloud.release, instance.id, intent.token))
    with_timeout(LAUNCH_SECONDS, cloud.clear)
    if isinstance(cloud, HostBound):
        cloud.expel_machines()


def _cloud(intent: LaunchIntent, folder: Path) -> Cloud:
    context = CloudContext(intent.controller_uuid, folder / "cloud", folder / "no-agent.sock")
    return make_cloud(intent.cloud, context)


def _config(request: LaunchRequest, warn: Callable[[str], None]) -> dict[str, Any]:
    """What the controller's model will have."""
    config = dict(default_config())
    from_cloud = {
        key: value for key, value in request.intent.cloud.config.items() if key in default_config()
    }
    config |= checked_settings(from_cloud, warn)
    for layer in (request.params.model_defaults, request.params.config):
        config |= checked_settings(layer, lambda _: None)  # The command has warned of these.
    check_new_proxies({}, config)
    return config


def _runtime(cloud: Cloud, request: LaunchRequest) -> Runtime:
    wanted = request.wanted
    runtime = cloud.runtime(parse_base(wanted.base) if wanted.base else None)
    if wanted.force or runtime.python is None or runs_controller(runtime.python):
        return runtime
    if not wanted.base:
        return cloud.runtime(DEFAULT_BASE)
    raise Unsupported(
        f"{runtime.base} has Python {runtime.python}, "
        f"and a controller needs {OLDEST_PYTHON} or later",
        cure=f"use --bootstrap-base {DEFAULT_BASE}; workloads may still have any base",
    )


def _wish(request: LaunchRequest, runtime: Runtime, config: dict[str, Any]) -> MachineWish:
    constraints = parse_constraints(request.wanted.constraints)
    constraints = constraints.over(parse_constraints(request.params.constraints)).over(_USUAL_SIZE)
    return MachineWish(
        runtime.base,
        constraints,
        request.wanted.directive,
        userdata_keys=read_userdata(config["cloudinit-userdata"]).keys,
        settings=cloud_settings(config),
    )


def _spec(request: LaunchRequest, wish: MachineWish, config: dict[str, Any]) -> LaunchSpec:
    """It has no boot script: the agent is installed later, when there is a controller."""
    assert request.keys
    logins = (request.keys.login, *parse_authorized_keys(config["authorized-keys"]))
    port = request.params.listening.port or API_PORT
    host_key = (request.keys.host_private, request.keys.host_public)
    return LaunchSpec(
        token=request.intent.token,
        model_uuid=request.intent.model_uuid,
        machine="0",
        hostname=machine_hostname(request.intent.model_uuid, "0"),
        base=wish.base,
        constraints=wish.constraints,
        boot_script="",
        user_data=controller_config(
            read_userdata(config["cloudinit-userdata"]), config, logins, host_key
        ),
        directive=wish.directive,
        ingress=tuple(sorted(base_ingress(config, api_port=port))),
        settings=wish.settings,
    )


def _launch_in_any(
    cloud: Cloud, spec: LaunchSpec, zones: Sequence[str], progress: Progress
) -> Instance:
    zone, *others = zones or [""]
    progress(f"Launching a {spec.base} machine{f' in {zone}' if zone else ''}")
    try:
        return _launch(cloud, replace(spec, zone=zone), progress)
    except ZoneFull:
        if not others:
            raise
    if isinstance(cloud, Tidied):
        cloud.tidy([spec.token])
    # A token is good for one zone. The next follows from it, and so from what is on disk.
    token = str(uuid.uuid5(uuid.UUID(spec.token), "next"))
    return _launch_in_any(cloud, replace(spec, token=token), others, progress)


def _launch(cloud: Cloud, spec: LaunchSpec, progress: Progress) -> Instance:
    """Should a lost attempt land beside a later one, the instance poller releases it."""

    def attempt() -> Instance:
        found = [each for each in cloud.find(spec.token) if each.state != "incomplete"]
        return found[0] if found else cloud.launch(spec)

    for number in range(1, _ATTEMPTS):
        try:
            return with_timeout(LAUNCH_SECONDS, attempt)
        except PassingFailure as failure:
            progress(f"Launching again, attempt {number + 1} of {_ATTEMPTS}: {failure}")
            time.sleep(_PAUSE * number)
    return with_timeout(LAUNCH_SECONDS, attempt)


def _await_address(cloud: Cloud, instance: Instance, limit: str, progress: Progress) -> Instance:
    started = time.monotonic()
    while instance.state != "running" or all(":" in each for each in instance.addresses):
        running = instance.state == "running"
        state = "it has no IPv4 address" if running else instance.message or instance.state
        if instance.state == "failed":
            raise PermanentFailure(f"the instance {instance.id} failed: {state}")
        if (waited := time.monotonic() - started) > parse_duration(limit):
            raise GrigriError(
                f"the instance {instance.id} did not start within {limit}: {state}",
                cure="allow it longer with --config boot-timeout=1h",
            )
        progress(f"Waiting for {instance.id}: {state}")
        time.sleep(min(max(_PAUSE, waited / 10), _LONGEST_PAUSE))
        try:
            found = with_timeout(CALL_SECONDS, partial(cloud.find, instance.token))
        except PassingFailure:
            continue
        instance = next((each for each in found if each.id == instance.id), instance)
    return instance
