// Both sides of one of a unit's relations.

import { h } from "./dom.js";
import { applicationOf, pairs } from "./parts.js";

const MOST_UNITS = 50;

export function relationData(relation, unit) {
  const { endpoint, id, related_application: related, own_data: own } = relation;
  const application = applicationOf(unit);
  const isPeer = related === application;
  const otherEnd = isPeer ? "peers" : `${related}:${relation.related_endpoint}`;
  const others = Object.entries(relation.related_units);
  const left = others.length - MOST_UNITS;
  return h(
    "details",
    { key: id, class: "relation" },
    h("summary", {}, `${endpoint}:${id} ↔ ${otherEnd}`),
    bag(`Application ${application}`, relation.own_application_data),
    bag(`${unit.name} (this unit)`, own ?? {}),
    !isPeer && bag(`Application ${related}`, relation.application_data),
    others.slice(0, MOST_UNITS).map(([name, other]) => bag(name, other.data)),
    left > 0 && h("p", { class: "quiet" }, `'grigri show-unit' has ${left} more units.`),
  );
}

function bag(owner, data) {
  const entries = Object.entries(data);
  const body = entries.length ? pairs(entries) : h("p", { class: "quiet" }, "No data");
  return h("div", { key: owner }, h("h4", {}, owner), body);
}
