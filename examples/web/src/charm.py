#!/usr/bin/env python3
"""The web charm. Every event leads to one handler, which makes the machine match the model."""

import ops
from server import VERSION
from service import Service


class WebCharm(ops.CharmBase):
    def __init__(self, framework: ops.Framework):
        super().__init__(framework)
        self._service = Service(self.unit.name, self.charm_dir / "src/server.py")
        for event in (self.on.config_changed, self.on.update_status):
            framework.observe(event, self._reconcile)
        framework.observe(self.on["website"].relation_created, self._reconcile)
        framework.observe(self.on.stop, self._on_stop)

    def _reconcile(self, _event: ops.EventBase) -> None:
        port = int(self.config["port"])
        settings = {"port": port, "greeting": self.config["greeting"], "unit": self.unit.name}
        if not 0 < port < 65536:
            self._withdraw(ops.BlockedStatus("port must be from 1 to 65535"))
        elif not self._service.run(settings):
            self._withdraw(ops.BlockedStatus(f"cannot listen on port {port}"))
        else:
            self._offer(port)

    def _on_stop(self, _event: ops.StopEvent) -> None:
        self._withdraw(ops.MaintenanceStatus("stopped"))

    def _offer(self, port: int) -> None:
        self.unit.set_ports(port)
        self.unit.set_workload_version(VERSION)
        for relation in self.model.relations["website"]:
            if binding := self.model.get_binding(relation):
                address = binding.network.ingress_address
                relation.data[self.unit].update(hostname=str(address), port=str(port))
        self.unit.status = ops.ActiveStatus(f"serving on port {port}")

    def _withdraw(self, status: ops.StatusBase) -> None:
        self._service.remove()
        self.unit.set_ports()
        for relation in self.model.relations["website"]:
            relation.data[self.unit].update(hostname="", port="")
        self.unit.status = status


if __name__ == "__main__":
    ops.main(WebCharm)
