"""`deploy --prune`: removing what a bundle lacks, by the one removal path.

Storage is judged by what the removals did, and not by what was planned. So nothing is missed that
goes with something else, such as a subordinate's.
"""

from collections.abc import Mapping

from grigri.domain.bundles.bundle import BundleMachine
from grigri.domain.bundles.faults import Faults
from grigri.domain.bundles.matching import Targets, host_of
from grigri.domain.bundles.pruning import plan_pruning
from grigri.domain.charm import CharmMeta
from grigri.domain.errors import Conflict, first_few, quoted
from grigri.domain.names import natural_order
from grigri.operations.bundles.comparing import (
    compare,
    compare_machine,
    compare_relations,
    compare_saas,
)
from grigri.operations.bundles.describing import contents_of
from grigri.operations.bundles.placing import misfit_of, sync_annotations
from grigri.operations.models.disabled_commands import require_enabled
from grigri.operations.offers.lookup import ActiveOffer, active_offers
from grigri.operations.relations.relations import find_relation
from grigri.operations.removal import removal
from grigri.operations.scope import ModelScope, lacks_access
from grigri.operations.storage import instances
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.storage import Storage
from grigri.wire.bundles import DeployBundle

_MOST_NAMED = 8


class Pruner:
    """Plans from the model as it is when this is made."""

    def __init__(self, model: ModelScope, request: DeployBundle, targets: Targets) -> None:
        self._model, self._request, self._bundle = model, request, request.bundle
        self._contents = contents_of(model)
        self._pruning = plan_pruning(
            self._bundle, targets, self._contents, request.machines, self._misfit
        )
        self.plan = self._pruning.plan
        self._living = {each.name: each for each in model.find(Application, life="alive")}
        self._units = set(model.pluck(Unit, lambda u: u.name, life="alive"))
        self._storage = [each for each in model.find(Storage, fate="keep") if each.unit]

    def disconnect(self, charms: Mapping[str, CharmMeta], faults: Faults) -> None:
        """Remove relations, offers and consumed offers. `charms` are the bundle's."""
        model = self._model
        known = {name: model.meta(each) for name, each in self._living.items()} | dict(charms)
        for ends in compare_relations(model, self._bundle, known)[1]:
            relation = find_relation(model, ends)
            self._announce(f"relation {relation.key}")
            removal.mark_relation_dying(model, relation.id, force=False)
        for active in active_offers(model):
            with faults.of("offer", active.offer.name):
                self._prune_offer(active)
        for name in (each.name for each in compare_saas(model, self._bundle) if each.model):
            self._announce(f"saas {name}")
            removal.mark_application_dying(model, name, None)
            self._check_name_is_free(name, "saas", faults)

    def remove(self, faults: Faults) -> None:
        """Remove units, applications and machines, once the bundle's own have been added."""
        model, pruning = self._model, self._pruning
        own = (name for name, each in self._living.items() if not each.remote)
        applications = sorted(set(own) - self._bundle.applications.keys())
        for kind, names in (
            ("unit", pruning.units),
            ("application", applications),
            ("machine", pruning.machines),
        ):
            for name in names:
                self._announce(f"{kind} {name}")
        removal.mark_units_dying(model, pruning.units, None)
        removal.mark_applications_dying(model, applications, None)
        for machine in pruning.machines:
            removal.mark_machine_dying(model, machine, None)
        for name in applications:
            self._check_name_is_free(name, "application", faults)
        unlisted = {*map(host_of, self.plan.units.values()), *self._contents.controllers}
        for machine in sorted(unlisted - set(self.plan.machines.values()), key=natural_order):
            held = self._contents.details[machine]
            sync_annotations(model, machine, BundleMachine(), held, prune=True)
        self._check_replacements(faults)
        with faults.of():
            self._settle_storage()

    def check_nothing_differs(self) -> None:
        """Success means that the model is as the bundle says, but for what --force went without."""
        request = self._request
        digests = {name: each.digest for name, each in request.charms.items()}
        found = compare(self._model, self._bundle, digests, request.machines)
        for each in found.mismatches:
            if not (request.force and each.path[:1] in (("trust",), ("acl",))):
                place = quoted(".".join((each.section, each.name, *each.path)))
                raise Conflict(
                    f"the model would still differ from it in {place}",
                    cure="run 'grigri diff-bundle', and change that by hand first",
                )

    def _misfit(self, number: str, machine: str) -> str:
        wanted = self._bundle.machines[number]
        found = compare_machine(self._model, machine, wanted, self._contents.details[machine])
        return next((misfit_of(each, wanted) for each in found if not each.is_annotation), "")

    def _announce(self, subject: str) -> None:
        """Every removal comes by here, so a prune that removes nothing needs no such right."""
        require_enabled(self._model.record, "remove-object")
        self._model.note(f"- remove {subject}")

    def _prune_offer(self, active: ActiveOffer) -> None:
        """An offer that stays may still lose an endpoint, and the consumers of that."""
        owner = self._bundle.applications.get(active.application.name)
        endpoints = owner.offers.get(active.offer.name) if owner else None
        cut = [s for s in active.living_sides() if s.endpoint.name not in (endpoints or ())]
        if owner and (cut or endpoints is None) and self._model.level != "admin":
            raise lacks_access("admin", "the model, to remove it")
        if cut and not self._request.force:
            raise Conflict(
                f"it is used by {len(cut)} consumer{'s' * (len(cut) > 1)}",
                cure="keep it in the bundle, or add --force to remove their relations too",
            )
        for side in cut:
            self._announce(f"relation {side.relation} of a consumer of {active.offer.name}")
            removal.mark_relation_dying(self._model, side.relation, force=False)
        if endpoints is None:
            self._announce(f"offer {active.offer.name}")
            self._model.delete(active.offer)

    def _check_name_is_free(self, name: str, kind: str, faults: Faults) -> None:
        """What has relations or units keeps its name until their last hooks have run."""
        for section, wanted in (
            ("application", self._bundle.applications),
            ("saas", self._bundle.saas),
        ):
            if name in wanted and self._model.exists(Application, name=name):
                with faults.of(section, name):
                    raise Conflict(
                        f"another {kind} has that name until its removal ends",
                        cure=f"choose another name, or run 'grigri remove-{kind} {name}' first"
                        + ", which destroys its machines" * (kind == "application"),
                    )

    def _check_replacements(self, faults: Faults) -> None:
        """A unit's successor would start with empty storage, even where the old is kept."""
        holders = {each.unit for each in self._storage}
        for unit, reason in self._pruning.replaced.items():
            with faults.of("unit", unit):
                if unit in holders and not self._request.force:
                    raise Conflict(
                        f"{reason}, and a new unit would not have this one's storage",
                        cure="change the bundle or give --map-machines, "
                        "or add --force to replace it",
                    )
                self._model.warn(f"{unit} is replaced by a new unit, as {reason}")

    def _settle_storage(self) -> None:
        """A volume outlives its unit, detached. Any other storage ends with it or its machine."""
        model = self._model
        units = self._units - set(model.pluck(Unit, lambda u: u.name, life="alive"))
        hosts = {*self._contents.machines} - {*model.pluck(Machine, lambda m: m.id, life="alive")}
        going = [
            each
            for each in sorted(self._storage, key=lambda each: natural_order(each.id))
            if each.unit in units or (each.machine in hosts and not each.is_volume)
        ]
        if self._request.destroy_storage:
            for each in going:
                model.note(f"- destroy storage {each.id}")
                _destroy(model, each.id)
            return
        if lost := [f"{each.id} of {each.unit}" for each in going if not each.is_volume]:
            raise Conflict(
                f"storage {first_few(lost, _MOST_NAMED)} cannot outlive its unit",
                cure="keep the unit in the bundle, or add --destroy-storage to lose the data",
            )
        for each in going:
            model.note(f"- detach storage {each.id}")


def _destroy(model: ModelScope, name: str) -> None:
    """A unit whose machine never started has gone already, and has left only its volumes."""
    if storage := model.get(Storage, name):
        storage = instances.update(model, storage, fate="destroy")
        if storage.is_volume and not storage.unit:
            instances.vacate(model, storage)
