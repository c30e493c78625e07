"""What the local cloud refuses of a wished machine, and what it warns of."""

from grigri.domain.cloud import MachineWish
from grigri.domain.errors import Unsupported, quoted


def check_wish(wish: MachineWish, arch: str) -> list[str]:
    if wish.directive is not None:
        raise Unsupported(
            f"the local cloud has no placement {quoted(wish.directive)}",
            cure="it takes machine ids and containers, such as 0, lxd or lxd:0",
        )
    if (wanted := wish.constraints.text("arch")) not in (None, arch):
        raise Unsupported(
            f"the local cloud cannot run {wanted} machines on this {arch} host",
            cure="drop the arch constraint, or use another cloud",
        )
    warnings = []
    if ignored := [
        key for key, value in wish.constraints.values.items() if value and key != "arch"
    ]:
        warnings.append(f"the local cloud ignores these constraints: {', '.join(sorted(ignored))}")
    if wish.container == "kvm":
        warnings.append("a kvm container on the local cloud is a sandbox, not a virtual machine")
    return warnings
