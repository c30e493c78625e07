// Machines, each with its units and followed by its containers.

import { byId, draw, h } from "./dom.js";
import { badge, empty, unitChip } from "./parts.js";
import { addressOf } from "./place.js";

export function showMachines({ machines, units }) {
  const words = byId("machine-filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = ({ name, state, message, address }) =>
    words.every((word) => `${name} ${state} ${message} ${address}`.toLowerCase().includes(word));
  const unitsOn = Map.groupBy(units, (unit) => unit.machine);
  const rows = machines.flatMap((machine) => {
    const all = unitsOn.get(machine.name) ?? [];
    const shown = matches(machine) ? all : all.filter(matches);
    return matches(machine) || shown.length ? [row(machine, shown)] : [];
  });
  const nothing = machines.length ? "Nothing matches." : "The model has no machines.";
  draw(byId("machines"), rows.length ? h("ul", {}, rows) : empty(nothing));
}

function row({ name, host, state, message, address }, units) {
  const label = `${host ? "container" : "machine"} ${name}, ${state}`;
  return h(
    "li",
    { key: name, class: host ? "machine container" : "machine" },
    h("a", { class: "name", href: addressOf(name), tabindex: "-1", "aria-label": label }, name),
    h("span", {}, badge(state), h("small", {}, address)),
    h("div", { class: "chips" }, units.map(unitChip)),
    state !== "started" && message && h("p", { class: "quiet" }, message),
  );
}
