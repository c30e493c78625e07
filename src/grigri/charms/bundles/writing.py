"""A `Bundle` as YAML documents. What Juju allows only in an overlay goes in a second one."""

from collections import Counter
from typing import Any

from grigri.domain.bases import parse_base
from grigri.domain.bundles.bundle import EVERYONE, Bundle, BundleApplication
from grigri.domain.bundles.difference import exposure_entry
from grigri.domain.documents import without_blanks

_Document = dict[str, Any]
# Scripts split an export at this line.
OVERLAY_START = "--- # overlay.yaml\n"


def bundle_documents(bundle: Bundle, *, with_series: bool = False) -> list[_Document]:
    bases = Counter(each.base for each in bundle.applications.values())
    bases.update(each.base for each in bundle.machines.values())
    default = min(bases, key=lambda base: (-bases[base], base))

    def base_keys(base: str, key: str = "base") -> _Document:
        series = parse_base(base).series if with_series else None
        return without_blanks({key: f"{base}/stable", "series": series})

    def own_base(base: str) -> _Document:
        # An application and its machine fall back on each other, so a mixed model names each one.
        return {} if len(bases) == 1 else base_keys(base)

    main = base_keys(default, "default-base") | {
        "saas": {name: {"url": url} for name, url in bundle.saas.items()},
        "applications": {
            name: _charm(each) | own_base(each.base) | _settings(each)
            for name, each in bundle.applications.items()
        },
        "machines": {
            number: own_base(each.base)
            | without_blanks({"constraints": each.constraints, "annotations": each.annotations})
            for number, each in bundle.machines.items()
        },
        "relations": [list(pair) for pair in bundle.relations],
    }
    overlay = without_blanks({name: _overlay(each) for name, each in bundle.applications.items()})
    return [without_blanks(main), *([{"applications": overlay}] if overlay else [])]


def _charm(application: BundleApplication) -> _Document:
    revision = {} if application.revision is None else {"revision": application.revision}
    return without_blanks({"charm": application.charm, "channel": application.channel}) | revision


def _settings(application: BundleApplication) -> _Document:
    resources = application.resources.items()
    return without_blanks(
        {
            "resources": {name: int(v) if v.isdecimal() else v for name, v in resources},
            "num_units": application.num_units,
            "to": list(application.to),
            "expose": application.exposed == {"": EVERYONE},
            "options": application.options,
            "annotations": application.annotations,
            "constraints": application.constraints,
            "storage": application.storage,
            "bindings": application.bindings,
            "trust": application.trust,
        }
    )


def _overlay(application: BundleApplication) -> _Document:
    exposed = {} if application.exposed == {"": EVERYONE} else application.exposed
    offers = application.offers
    return without_blanks(
        {
            "exposed-endpoints": {name: exposure_entry(v, "-") for name, v in exposed.items()},
            "offers": {name: {"endpoints": list(endpoints)} for name, endpoints in offers.items()},
        }
    )
