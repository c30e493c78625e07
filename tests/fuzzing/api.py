"""Every route of the OpenAPI description, through the real ASGI application, with no socket.

An input is a few requests in a row, from the controller's owner and from an agent. None may be
answered with 500, one that is refused changes nothing, and the controller works after the rest.
"""

import asyncio
import json
from unittest import mock

import httpx

from grigri.charms.charmhub.folder import FolderStore
from grigri.controller.api.application import Api
from grigri.controller.api.service import Service
from grigri.controller.handlers import charm_store
from grigri.domain.errors import GrigriError, Invalid
from grigri.domain.passwords import hash_token
from grigri.store.records.machines import Machine
from grigri.wire.agent import agent_user
from tests.fuzzing.bodies import Bodies
from tests.fuzzing.fleet import Fleet, raising_logged_faults
from tests.fuzzing.trial import check_line

_PASSWORD = "the agent's own"


class Requests:
    def __init__(self, folder, url=None):
        self._fleet = Fleet(folder, url)
        (empty := folder / "charms").mkdir(exist_ok=True)
        self._store = FolderStore(empty)
        world = self._fleet.world
        with world.engine.model(world.uuid, writes=True) as model:
            model.update(model.one(Machine, "0"), password_hash=hash_token(_PASSWORD))
        self._fleet.save()
        self._rows = self._fleet.rows()
        self._runner = asyncio.Runner()
        self._user, self._agent = self._runner.run(self._clients(world))
        description = self._runner.run(self._user.get("/v1/openapi.json")).json()
        self._bodies = Bodies(description, self._fleet.values_by_column())
        self._routes = [
            (p, each["post"]) for p, each in sorted(description["paths"].items()) if "post" in each
        ]

    def close(self):
        self._runner.close()
        self._fleet.close()

    def __call__(self, choices):
        rows, sent, accepted = self._rows, [], False
        try:
            for _ in range(1 + choices.below(4)):
                sent.append(request := self._request(choices))
                is_accepted = self._send(*request)
                before, rows = rows, self._fleet.rows()
                assert is_accepted or rows == before, "a refused request changed the store"
                if rows != before:
                    self._fleet.check_still_works()
                    rows = self._fleet.rows()
                accepted |= is_accepted
        except Exception as error:
            rows = None
            for _, path, body in sent:
                error.add_note(f"POST {path} {body!r}")
            raise
        finally:
            if rows != self._rows:
                self._fleet.restore()
        if not accepted:
            raise Invalid("every request was refused")

    async def _clients(self, world):
        service = Service(world.engine)

        def client(auth):
            application = Api(service, owner_only=not auth).application()
            transport = httpx.ASGITransport(application)
            return httpx.AsyncClient(transport=transport, base_url="http://grigri", auth=auth)

        return client(None), client((agent_user(world.uuid, "0"), _PASSWORD))

    def _request(self, choices):
        path, route = choices.pick(self._routes)
        as_agent = (route["x-access"] in ("agent", "boot")) != choices.one_in(30)
        model = choices.pick(("default",) * 12 + ("shop", "shop", "%00", "%ff", "a" * 300))
        schema = route["requestBody"]["content"]["application/json"]["schema"]
        body = self._bodies.make(choices, schema)
        if choices.one_in(8):
            body = choices.changed(body, self._bodies.words)
        text = choices.damaged(json.dumps(body)) if choices.one_in(4) else json.dumps(body)
        client = self._agent if as_agent else self._user
        return client, path.replace("{model}", model), text.encode(errors="surrogateescape")

    def _send(self, client, path, body):
        """Whether it was accepted. One that asks to be held is, but only for a moment."""
        with (
            raising_logged_faults(),
            mock.patch("grigri.controller.api.service.MAX_WAIT", 0.001),
            # An input may set charmhub-url to any host or folder.
            mock.patch.object(charm_store, "open_store", return_value=self._store),
        ):
            response = self._runner.run(client.post(path, content=body))
        # The database is never away here, so a value has made it fail.
        assert response.status_code != 500 and "database failed" not in response.text, response.text
        if not response.is_success:
            error = response.json()["error"]
            check_line(str(GrigriError(error["cause"], cure=error["cure"])))
        return response.is_success
