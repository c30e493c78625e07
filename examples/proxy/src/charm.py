#!/usr/bin/env python3
"""The proxy charm. It is active only when a request through the proxy has been answered."""

import http.client
import time

import ops
from service import Service

PROBES = 10
PROBE_PAUSE_SECONDS = 0.3


class ProxyCharm(ops.CharmBase):
    def __init__(self, framework: ops.Framework):
        super().__init__(framework)
        self._service = Service(self.unit.name, self.charm_dir / "src/server.py")
        backend = self.on["backend"]
        for event in (
            self.on.config_changed,
            self.on.update_status,
            backend.relation_created,
            backend.relation_changed,
            backend.relation_departed,
            backend.relation_broken,
        ):
            framework.observe(event, self._reconcile)
        framework.observe(self.on.stop, self._on_stop)
        framework.observe(self.on["fetch"].action, self._on_fetch)

    def _reconcile(self, _event: ops.EventBase) -> None:
        port = int(self.config["port"])
        backends = self._backends()
        if not 0 < port < 65536:
            self._withdraw(ops.BlockedStatus("port must be from 1 to 65535"))
        elif not self.model.relations["backend"]:
            self._withdraw(ops.BlockedStatus("needs a backend relation"))
        elif not backends:
            self._withdraw(ops.WaitingStatus("waiting for a backend's address"))
        elif not self._service.run({"port": port, "backends": backends}):
            self._withdraw(ops.BlockedStatus(f"cannot listen on port {port}"))
        else:
            self._offer(port, len(backends))

    def _on_stop(self, _event: ops.StopEvent) -> None:
        self._withdraw(ops.MaintenanceStatus("stopped"))

    def _on_fetch(self, event: ops.ActionEvent) -> None:
        if page := fetch(int(self.config["port"])):
            event.set_results({"page": page.strip()})
        else:
            event.fail("no page comes through the proxy")

    def _backends(self) -> list[tuple[str, int]]:
        relations = self.model.relations["backend"]
        offers = [relation.data[unit] for relation in relations for unit in relation.units]
        return sorted(
            (offer["hostname"], int(offer["port"]))
            for offer in offers
            if "hostname" in offer and offer.get("port", "").isdecimal()
        )

    def _offer(self, port: int, backends: int) -> None:
        self.unit.set_ports(port)
        if fetch(port) is not None:
            plural = "" if backends == 1 else "s"
            self.unit.status = ops.ActiveStatus(f"{backends} backend{plural} on port {port}")
        else:
            self.unit.status = ops.WaitingStatus("no backend answers")

    def _withdraw(self, status: ops.StatusBase) -> None:
        self._service.remove()
        self.unit.set_ports()
        self.unit.status = status


def fetch(port: int) -> str | None:
    """The page, if one comes through. It asks a few times, as a backend may be restarting."""
    for _ in range(PROBES):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
        try:
            connection.request("GET", "/")
            if (response := connection.getresponse()).status < 500:
                return response.read().decode(errors="replace")
        except (OSError, OverflowError, http.client.HTTPException):
            pass
        finally:
            connection.close()
        time.sleep(PROBE_PAUSE_SECONDS)
    return None


if __name__ == "__main__":
    ops.main(ProxyCharm)
