// What a unit can read in one of its relations.

import { h } from "./dom.js";
import { pairs } from "./parts.js";

const MOST_UNITS = 50;

export function relationData(relation) {
  const { endpoint, id, local_unit: own } = relation;
  const others = Object.entries(relation.related_units);
  const left = others.length - MOST_UNITS;
  return h(
    "details",
    { key: id, class: "relation" },
    h("summary", {}, `${endpoint}:${id} ↔ ${relation.related_endpoint}`),
    bag("Related application", relation.application_data),
    own && bag("This unit", own.data),
    others.slice(0, MOST_UNITS).map(([name, unit]) => bag(name, unit.data)),
    left > 0 && h("p", { class: "quiet" }, `'grigri show-unit' has ${left} more units.`),
  );
}

function bag(owner, data) {
  const entries = Object.entries(data);
  const body = entries.length ? pairs(entries) : h("p", { class: "quiet" }, "No data");
  return h("div", { key: owner }, h("h4", {}, owner), body);
}
