"""Choosing the base that a charm runs on."""

from collections.abc import Sequence

from grigri.domain.bases import Base, Runtime
from grigri.domain.charm import CharmMeta
from grigri.domain.cloud import CloudRules
from grigri.domain.errors import Conflict, Unsupported

OLDEST_PYTHON = (3, 10)


def choose_base(
    cloud: CloudRules,
    supported: Sequence[Base],
    *,
    required: Base | None,
    preferred: Base | None,
    force: bool,
) -> Base | None:
    """The base to ask the cloud for; None if any will do.

    `required` comes from the user or from a machine that exists; `preferred` from the model.
    """
    if required:
        # A base that stands in for one of the charm's own on this cloud is as good as that one.
        if force or not supported or required in supported:
            return required
        for base in supported:
            if cloud.runtime(base).base == required:
                return base
        raise Conflict(
            f"the charm does not support the base {required}, only {_listed(supported)}",
            cure="choose one of those, or add --force",
        )
    if not supported or preferred in supported:
        return preferred
    # The charm's own order decides, among the bases that can really run here.
    usable = [base for base in supported if not _too_old(cloud.runtime(base))] or supported
    return next((base for base in usable if cloud.runtime(base).base == base), usable[0])


def check_agent_can_run(runtime: Runtime) -> None:
    if _too_old(runtime):
        raise Unsupported(
            f"{runtime.base} has Python {runtime.python}, and the agent needs 3.10 or later",
            cure="choose a newer base, such as ubuntu@22.04",
        )


def check_charm_can_run(meta: CharmMeta, runtime: Runtime, *, force: bool) -> None:
    if meta.architectures and runtime.arch not in meta.architectures:
        raise Conflict(
            f"the charm was packed for {_listed(meta.architectures)}, not {runtime.arch}",
            cure="deploy its source folder, or pack it for this architecture",
        )
    if meta.python and runtime.python and meta.python != runtime.python and not force:
        raise Conflict(
            f"the charm was packed for Python {meta.python}, and its machines would run "
            f"{runtime.base} with Python {runtime.python}",
            cure="deploy its source folder, or give the cloud an image of the charm's own base",
        )


def _too_old(runtime: Runtime) -> bool:
    return bool(runtime.python and tuple(map(int, runtime.python.split("."))) < OLDEST_PYTHON)


def _listed(items: Sequence[object]) -> str:
    return ", ".join(map(str, items))
