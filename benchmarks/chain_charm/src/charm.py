#!/usr/bin/env python3
"""An ordinary hook's traffic: config, leadership, relation data both ways, status and the log."""

import time
from pathlib import Path

import ops


class Chain(ops.CharmBase):
    def __init__(self, framework: ops.Framework):
        super().__init__(framework)
        framework.observe(self.on.config_changed, self._count)
        framework.observe(self.on["ring"].relation_changed, self._count)

    def _count(self, _event: ops.EventBase) -> None:
        with Path("/tmp/stamps").open("a") as stamps:
            print(time.time(), file=stamps)
        ring = self.model.get_relation("ring")
        assert ring
        count = int(ring.data[self.app].get("count", 0))
        if count < int(self.config["until"]) and self.unit.is_leader():
            ring.data[self.app]["count"] = str(count + 1)
        self.unit.status = ops.ActiveStatus(f"counted to {count}")


if __name__ == "__main__":
    ops.main(Chain)
