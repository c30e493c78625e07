"""`python -m benchmarks [NAME...]`. It exits 1 if a goal is missed.

A benchmark joins with a line in the table here.
"""

import os
import pkgutil
import sys

BENCHMARKS = {
    "demo": "demo:demo",
    "first-deploy": "deploying:first_deploy",
    "deploy": "deploying:deploy",
    "deploy-20": "deploying:deploy_twenty",
    "deploy-lxd": "deploying:deploy_on_lxd",
    "restore": "snapshots:restore",
    "status": "commands:status",
    "exec": "tasks:exec_on_all",
    "idle-controller": "commands:idle_controller",
    "model-cycles": "memory:model_cycles",
    "large-requests": "memory:large_requests",
    "hooks": "ops_hooks:hooks",
    "preload": "ops_hooks:preloaded",
    "preload-libraries": "ops_hooks:preloaded_with_libraries",
    "hook-tool": "hooks:hook_tool",
    "config": "hooks:config_to_hook",
    "peers": "hooks:peers",
    "idle-agent": "hooks:idle_agent",
    "dashboard": "dashboard:failure_to_page",
    "failover": "failover:failover",
    "scale": "scale:on_sqlite",
    "scale-postgresql": "scale:on_postgresql",
    "related": "scale.related:related",
    "ten-models": "scale.ten_models:ten_models",
    "neighbours": "scale:neighbours",
    "juju": "against_juju:hooks",
    "juju-documents": "against_juju:documents",
}
_ONLY_BY_NAME = ("juju", "juju-documents")  # They need Juju's own programs.


def main(names: list[str]) -> int:
    if unknown := [name for name in names if name not in BENCHMARKS]:
        known = ", ".join(BENCHMARKS)
        print(f"ERROR no benchmark is named {unknown[0]!r}; choose from {known}", file=sys.stderr)
        return 2
    missed = False
    for name in names or [name for name in BENCHMARKS if name not in _ONLY_BY_NAME]:
        print(f"{name} ({os.cpu_count()} processors, load {os.getloadavg()[0]:.1f})", flush=True)
        for figure in pkgutil.resolve_name(f"benchmarks.{BENCHMARKS[name]}")():
            print(*figure.lines(), sep="\n", flush=True)
            missed |= not all(figure.goals.values())
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
