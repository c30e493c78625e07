"""Units and relations as documents, with their databags."""

from grigri.domain.documents import Json, hyphenated, without_blanks
from grigri.wire.details import RelationData, RelationDetails, UnitDetails


def unit_document(unit: UnitDetails, output_format: str) -> Json:
    document = {
        "workload-version": unit.workload_version,
        "machine": unit.machine,
        "opened-ports": [str(each) for each in unit.ports],
        "public-address": unit.public_address,
        "charm": unit.charm,
        "leader": unit.leader,
        "life": unit.life,
        "relation-info": [_relation(each, output_format) for each in unit.relations],
    }
    always = ("opened-ports", "leader")
    return {key: value for key, value in document.items() if value or key in always}


def _relation(relation: RelationData, output_format: str) -> Json:
    # Only a peer has its own data here, yet Juju's JSON always has the key.
    absent = {"in-scope": False, "data": None} if output_format == "json" else None
    units = {
        "local-unit": hyphenated(relation.local_unit) if relation.local_unit else absent,
        "related-units": {name: hyphenated(each) for name, each in relation.related_units.items()},
    }
    return {
        "relation-id": relation.id,
        "endpoint": relation.endpoint,
        **without_blanks({"cross-model": relation.cross_model}),
        "related-endpoint": relation.related_endpoint,
        "application-data": relation.application_data,
        **without_blanks(units),
    }


def relation_document(relation: RelationDetails) -> Json:
    return {
        "relation-id": relation.id,
        "key": relation.key,
        "interface": relation.sides[0].endpoint.interface,
        "scope": relation.sides[0].endpoint.scope,
        "life": relation.life,
        **without_blanks({"cross-model": relation.cross_model, "suspended": relation.suspended}),
        "applications": {
            side.application: {
                "endpoint": side.endpoint.name,
                "role": side.endpoint.role,
                "application-data": side.data,
                "units": {name: hyphenated(each) for name, each in side.units.items()},
            }
            for side in relation.sides
        },
    }
