"""Validation of a bundle: the errors that it has whatever the model holds."""

from collections.abc import Mapping

from grigri.domain.bases import parse_base
from grigri.domain.bundles.bundle import Bundle, BundleApplication
from grigri.domain.bundles.faults import Faults
from grigri.domain.bundles.targets import is_machine_number, targets_of
from grigri.domain.charm import CharmMeta
from grigri.domain.config import parse_settings
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import Conflict, Invalid, NotFound
from grigri.domain.names import check_application
from grigri.domain.offers import parse_offer_url
from grigri.domain.relations import infer_ends, parse_end

MAX_APPLICATIONS = 1000
MAX_UNITS = MAX_MACHINES = 10_000


def check_size(bundle: Bundle) -> None:
    if not bundle.applications:
        raise Invalid("it has no applications", cure='list them under "applications:"')
    units = sum(abs(each.num_units) for each in bundle.applications.values())
    for what, count, limit in (
        ("applications", len(bundle.applications), MAX_APPLICATIONS),
        ("machines", len(bundle.machines), MAX_MACHINES),
        ("units", units, MAX_UNITS),
    ):
        if count > limit:
            raise Invalid(f"it has {count} {what}, past the limit of {limit}", cure="split it")


def check_bundle(bundle: Bundle, charms: Mapping[str, CharmMeta], faults: Faults) -> None:
    """`charms` is by application. One whose charm is not there is checked as far as it can be."""
    for number, machine in bundle.machines.items():
        with faults.of("machine", number):
            if not is_machine_number(number):
                raise Invalid("its key is not a whole number")
            parse_constraints(machine.constraints)
            if base := machine.base or bundle.default_base:
                parse_base(base)
    for name in bundle.applications:
        _check_application(bundle, name, faults)
        if name in charms:
            _check_against_charm(name, bundle.applications[name], charms[name], faults)
    for name, url in bundle.saas.items():
        with faults.of("saas", name):
            if check_application(name) in bundle.applications:
                raise Conflict("an application has the same name")
            parse_offer_url(url)
    for pair in bundle.relations:
        with faults.of("relation", " ".join(pair)):
            _check_relation(bundle, pair, charms)


def _check_application(bundle: Bundle, name: str, faults: Faults) -> None:
    with faults.of("application", name):
        check_application(name)
    with faults.of("application", name):
        parse_constraints(bundle.applications[name].constraints)
    with faults.of("application", name):
        targets_of(bundle, name)


def _check_against_charm(
    name: str, application: BundleApplication, charm: CharmMeta, faults: Faults
) -> None:
    secrets = {key for key, option in charm.options.items() if option.type == "secret"}
    for key, value in application.options.items():
        if key in secrets and isinstance(value, str):
            continue  # It may be a name, which only the model knows.
        with faults.of("application", name):
            parse_settings(charm.options, {key: value})
    with faults.of("application", name):
        if charm.subordinate and (application.num_units or application.constraints):
            raise Invalid(
                "a subordinate takes no num_units, to or constraints",
                cure="it gets its units from its relations with principals",
            )


def _check_relation(bundle: Bundle, pair: tuple[str, str], charms: Mapping[str, CharmMeta]) -> None:
    first, second = map(parse_end, pair)
    for end in (first, second):
        if end.application not in bundle.applications and end.application not in bundle.saas:
            raise NotFound(f'application "{end.application}" is not defined in this bundle')
    if first.application in charms and second.application in charms:
        infer_ends(first, second, charms)
