"""Base selection: choosing the base that a machine runs.

A base that was asked for is run or refused. Where none was, the host's own system may stand in for
the charm's, on the local cloud and on manual hosts.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from grigri.domain.bases import DEFAULT_BASE, Base, Runtime
from grigri.domain.charm import CharmMeta
from grigri.domain.cloud import CloudRules
from grigri.domain.errors import Conflict, Unsupported
from grigri.domain.frozen import frozen

OLDEST_PYTHON = (3, 10)


@frozen
class BaseRequest:
    supported: Sequence[Base] = ()  # the charm's; empty: any
    asked: Base | None = None  # by a flag, a bundle or a setting
    present: Base | None = None  # of the machine or the application that exists
    wants_own: bool = False  # the charm's own base is worth a download
    python: str | None = None  # the only one that the charm runs on
    force: bool = False


@frozen
class BasePolicy:
    """What the model allows when the cloud has no image of a base."""

    substitute: bool = False
    download: bool = False


def choose_runtime(
    cloud: CloudRules, request: BaseRequest, policy: BasePolicy, warn: Callable[[str], None]
) -> Runtime:
    base = _choose_base(cloud, request, policy)
    runtime = cloud.runtime(base)
    if base and base != runtime.base:
        runtime = _without_image(base, runtime, request, policy)
    if request.asked and request.asked != runtime.base:
        warn(f"the machines will run {runtime.base} in place of {request.asked}")
    elif request.supported and runtime.base not in request.supported and runtime.stands_in:
        warn(_stand_in_warning(request.supported, runtime))
    check_agent_can_run(runtime)
    return runtime


def _choose_base(cloud: CloudRules, request: BaseRequest, policy: BasePolicy) -> Base | None:
    """The base to ask the cloud for; None if any will do."""
    asked, present, supported = request.asked, request.present, request.supported
    if asked:
        _check_supported(cloud, asked, request)
    if present:
        _check_supported(cloud, present, request)
        if asked not in (None, present) and not (policy.substitute and _stands_in(cloud, present)):
            raise Conflict(
                f"the machine runs {present}, not {asked}", cure="choose another machine or base"
            )
    if present or asked or not supported:
        return present or asked

    def rank(base: Base) -> tuple[bool, ...]:
        runtime = cloud.runtime(base)
        is_here = runtime.base == base
        python = runtime.python if is_here else base.python
        return is_too_old(python), not is_here, base != DEFAULT_BASE

    return min(supported, key=rank)  # Among equals, the charm's own order decides.


def _check_supported(cloud: CloudRules, base: Base, request: BaseRequest) -> None:
    if request.force or not request.supported or base in request.supported:
        return
    if not _stands_in(cloud, base):
        raise Conflict(
            f"the charm does not support the base {base}, only {_listed(request.supported)}",
            cure="choose one of those with --base, or add --force",
        )


def _stands_in(cloud: CloudRules, base: Base) -> bool:
    runtime = cloud.runtime(base)
    return runtime.stands_in and runtime.base == base


def _without_image(base: Base, host: Runtime, request: BaseRequest, policy: BasePolicy) -> Runtime:
    """The base itself if it is needed and can be downloaded, or else the host's in its place."""
    if policy.substitute:
        return host
    suits = not is_too_old(host.python) and request.python in (None, host.python)
    if host.can_download and policy.download and (request.asked or request.wants_own or not suits):
        return Runtime(base, base.python, host.arch, needs_image=True)
    if request.asked or request.present:
        instead = f"to run {host.base} in its place, set substitute-host-base=true in model-config"
        raise Conflict(
            f"this cloud has no image of {base}",
            cure=f"{host.cure}, or, {instead}" if host.cure else instead,
        )
    if host.can_download and policy.download:
        return replace(host, cure=f"add --base {base} to download it")
    return host


def _stand_in_warning(supported: Sequence[Base], runtime: Runtime) -> str:
    cause = f"the charm is made for {_listed(supported)}, and its machines will run {runtime.base}"
    return f"{cause}; for its own base, {runtime.cure}" if runtime.cure else cause


def check_agent_can_run(runtime: Runtime) -> None:
    if is_too_old(runtime.python):
        raise Unsupported(
            f"{runtime.base} has Python {runtime.python}, and the agent needs 3.10 or later",
            cure=runtime.cure or "choose a newer base, such as ubuntu@22.04",
        )


def check_charm_can_run(meta: CharmMeta, runtime: Runtime, *, force: bool) -> None:
    check_architecture(meta, runtime.arch)
    if meta.python and runtime.python and meta.python != runtime.python and not force:
        raise Conflict(
            f"the charm was packed for Python {meta.python}, and its machines would run "
            f"{runtime.base} with Python {runtime.python}",
            cure=runtime.cure or f"deploy it on a base that has Python {meta.python}",
        )


def check_architecture(meta: CharmMeta, arch: str) -> None:
    if meta.architectures and arch not in meta.architectures:
        raise Conflict(
            f"the charm was packed for {_listed(meta.architectures)}, not {arch}",
            cure=f"use the constraint arch={meta.architectures[0]}, or a charm for {arch}",
        )


def is_too_old(python: str | None) -> bool:
    return bool(python and tuple(map(int, python.split("."))) < OLDEST_PYTHON)


def _listed(items: Sequence[object]) -> str:
    return " or ".join(map(str, items))
