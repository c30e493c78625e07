"""The transaction runner: one for each operation, with every provider call kept outside it."""

import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from grigri.clouds.protocol import Cloud, HasVolumes, Stoppable
from grigri.clouds.snapshots import check_drift, snapshots_of
from grigri.controller.bounded_cache import ExpiringCache
from grigri.controller.rendezvous import Rendezvous
from grigri.controller.timeouts import CALL_SECONDS, LAUNCH_SECONDS, with_timeout
from grigri.domain.access import ADMIN
from grigri.domain.bases import Base, Runtime
from grigri.domain.clocks import StepDetector
from grigri.domain.cloud import CloudRules, CloudSpec, MachineWish
from grigri.domain.errors import GrigriError
from grigri.domain.variables import defaults_from_environment
from grigri.hosting.subcommands import API_PORT
from grigri.operations.scope import Context, ControllerScope, ModelScope
from grigri.store.batching.batch import Batch
from grigri.store.database import Database
from grigri.store.scratch import ScratchCopy
from grigri.store.session import Session
from grigri.wire.nodes import FIRST_NODE

T = TypeVar("T")
Work = Callable[[Session, Context], object]
# When the presence job last ran, and when it first saw each heartbeat.
_Silences = tuple[float, dict[tuple[str, float], float]]
# With the jobs' workers and the queues, these leave the heartbeat one of the store's connections.
_REQUESTS_AT_ONCE = 8
_CLOUD_KEPT_SECONDS = 2 * LAUNCH_SECONDS


@dataclass
class _KeptCloud:
    spec: CloudSpec
    cloud: Cloud
    used: float = 0.0

    def is_abandoned(self, now: float) -> bool:
        """Each change of a credential makes a new provider, and an SDK's client is megabytes."""
        return bool(self.spec.credential) and now - self.used > _CLOUD_KEPT_SECONDS


class Engine:
    def __init__(
        self,
        database: Database,
        make_cloud: Callable[[CloudSpec], Cloud],
        agent_software: bytes,
        addresses: Sequence[str] = (),
        *,
        secret_key: bytes = b"",
        is_public: Callable[[], bool] = lambda: True,
        backups: Path | None = None,
        only_host: str = "",
        port: int = API_PORT,
    ) -> None:
        self.database = database
        self.agent_software = agent_software
        self.addresses = addresses  # as "host:port", with loopback last
        self.is_public = is_public  # Until then, the API listens on the last address alone.
        self.only_host = only_host  # if a user has confined the API to one address
        self._port = port
        self.backups = backups  # the folder for those that stay on this node
        self.silences: ExpiringCache[str, _Silences] = ExpiringCache()  # by model
        self.rendezvous: Rendezvous[Any] = Rendezvous()
        # The clock is looked up each time, as a node comes to follow the database server's.
        self.clock_steps = StepDetector(lambda: database.clock(), database.steady)
        self._agent_digest = sha256(agent_software).hexdigest()
        self._secret_key = secret_key
        self._replaced_defaults = tuple(defaults_from_environment())
        self._make_cloud = make_cloud
        self._clouds: list[_KeptCloud] = []
        self._slots = threading.Semaphore(_REQUESTS_AT_ONCE)
        self._clouds_lock = threading.Lock()

    def cloud(self, spec: CloudSpec) -> Cloud:
        with self._clouds_lock:
            now = self.database.steady()
            if (kept := next((each for each in self._clouds if each.spec == spec), None)) is None:
                self._clouds = [each for each in self._clouds if not each.is_abandoned(now)]
                self._clouds.append(kept := _KeptCloud(spec, self._make_cloud(spec)))
            kept.used = now
            return kept.cloud

    def run(
        self,
        work: Callable[[Session, Context], T],
        *,
        user: str,
        writes: bool,
        copy: ScratchCopy | None = None,
    ) -> T:
        """Do the work in one transaction, on the store or on a copy of it.

        Work that has a question for a provider is rolled back, and begun again with the answer.
        """
        answers: dict[str, Any] = {}
        context = self._context(user, lambda spec: _CachedRules(spec, answers))
        context = replace(
            context,
            volumes=lambda spec: _CachedRules(spec, answers).volumes(),
            launches=lambda spec: _CachedRules(spec, answers).launches(),
            can_stop=lambda spec: _CachedRules(spec, answers).can_stop(),
            check_snapshot=lambda spec, *what: _CachedRules(spec, answers).check_snapshot(*what),
            snapshot_drift=lambda spec, name: _CachedRules(spec, answers).snapshot_drift(name),
        )
        while True:
            try:
                with self._slots, copy.write() if copy else self._transaction(writes) as session:
                    return work(session, context)
            except _NeedsProvider as question:
                try:
                    answers[question.key] = with_timeout(
                        CALL_SECONDS, question.bound_to(self.cloud(question.spec))
                    )
                except GrigriError as refusal:
                    answers[question.key] = refusal

    @contextmanager
    def batch(
        self, groups: Iterable[Collection[str]], *, writes: bool
    ) -> Iterator[Callable[[Work], object]]:
        """One transaction for the work of many agents. If any of it raises, none is done.

        Each group has names of one kind that the work is about, whose rows are read together.
        """
        context = self._context("", lambda spec: _CachedRules(spec, {}))
        with self._transaction(writes) as session:
            session.batch = Batch(groups)

            def run(work: Work) -> object:
                reply = work(session, context)
                session.finish()
                return reply

            yield run

    @contextmanager
    def controller(self, *, writes: bool = False) -> Iterator[ControllerScope]:
        """A transaction for the controller's own work."""
        with self._transaction(writes) as session:
            yield ControllerScope(session, self._context(ADMIN, _no_rules))

    @contextmanager
    def model(self, uuid: str, *, writes: bool = False) -> Iterator[ModelScope]:
        with self.controller(writes=writes) as scope:
            yield scope.model(uuid)

    def model_uuid(self, reference: str, user: str) -> str:
        with self.database.read() as session:
            return ControllerScope(session, self._context(user, _no_rules)).model_uuid(reference)

    def _transaction(self, writes: bool) -> AbstractContextManager[Session]:
        return self.database.write() if writes else self.database.read()

    def _context(self, user: str, rules: Callable[[CloudSpec], CloudRules]) -> Context:
        return Context(
            user,
            rules,
            self._agent_digest,
            os.getpid(),
            self._secret_key,
            replaced_defaults=self._replaced_defaults,
            api_port=self._port,
            node=self.database.node or FIRST_NODE,
        )


@dataclass(frozen=True)
class Call:
    """A request that talks to a provider, and so opens its own transactions around that."""

    engine: Engine
    user: str
    model: str = ""  # a UUID
    machine: str = ""  # the caller, if it is an agent


def _no_rules(spec: CloudSpec) -> CloudRules:
    raise AssertionError(f"a question for {spec.name} from inside a transaction")


@dataclass
class _NeedsProvider(Exception):
    spec: CloudSpec
    key: str
    ask: Callable[[Cloud], object]

    def bound_to(self, cloud: Cloud) -> Callable[[], object]:
        return partial(self.ask, cloud)


@dataclass(frozen=True)
class _CachedRules:
    spec: CloudSpec
    answers: dict[str, Any]

    @property
    def hosts_containers(self) -> bool:
        return self._answer("hosts containers", lambda cloud: cloud.hosts_containers)

    def check(self, wish: MachineWish) -> list[str]:
        return self._answer(f"check {wish}", lambda cloud: cloud.check(wish))

    def runtime(self, base: Base | None) -> Runtime:
        return self._answer(f"runtime {base}", lambda cloud: cloud.runtime(base))

    def volumes(self) -> list[str]:
        return self._answer(
            "volumes",
            lambda cloud: cloud.volumes().names() if isinstance(cloud, HasVolumes) else [],
        )

    def launches(self) -> list[str]:
        return self._answer("launches", lambda cloud: [each.token for each in cloud.instances()])

    def can_stop(self) -> bool:
        return self._answer(
            "can stop", lambda cloud: isinstance(cloud, Stoppable) and cloud.can_stop
        )

    def check_snapshot(self, tokens: Sequence[str], volumes: Sequence[str]) -> None:
        self._answer(
            f"check snapshot {tokens} {volumes}",
            lambda cloud: snapshots_of(cloud, self.spec.name).check(tokens, volumes),
        )

    def snapshot_drift(self, snapshot: str) -> list[str]:
        return self._answer(
            f"drift {snapshot}",
            lambda cloud: check_drift(snapshots_of(cloud, self.spec.name).drift(snapshot)),
        )

    def _answer(self, question: str, ask: Callable[[Cloud], T]) -> T:
        key = f"{self.spec} {question}"
        if key not in self.answers:
            raise _NeedsProvider(self.spec, key, ask)
        answer: T = self.answers[key]
        if isinstance(answer, GrigriError):
            raise answer
        return answer
