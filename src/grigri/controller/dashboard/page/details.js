// The panel of one unit, machine or application.

import { ask, follow, turns } from "./controller.js";
import { byId, draw, h } from "./dom.js";
import { applicationOf, badge, empty, link, pairs, unitChip } from "./parts.js";
import { address, place } from "./place.js";
import { relationData } from "./relation-data.js";
import { progress } from "./rollouts.js";
import { filtersFor } from "./tags.js";
import { timeline } from "./timeline.js";

const nextTurn = turns();
let open = null; // { model, entity, signal, overview, past, isAsking, isStale }

/** Opens the panel for an entity, or closes it for none. */
export function watchDetails(model, entity) {
  const signal = nextTurn();
  const past = open?.model === model && open?.entity === entity ? open.past : null;
  open = entity ? { model, entity, signal, past } : null;
  byId("details").hidden = !open;
  if (open) followHooks(open);
}

export function showDetails(overview) {
  if (!open) return;
  open.overview = overview;
  paint(open);
  refresh(open);
}

/** A hook that changes nothing shows only in the log. */
function followHooks(panel) {
  const { model, entity, signal } = panel;
  const filters = { ...filtersFor(entity), include_modules: ["grigri.agent"] };
  let position = { last: 0 };
  follow(signal, async () => {
    const page = await ask("log", { model, read: { ...filters, ...position } }, signal);
    position = { after: page.cursor, wait: 25 };
    await refresh(panel);
  });
}

/** One question at a time, however fast the model changes. */
async function refresh(panel) {
  const { model, entity, signal } = panel;
  panel.isStale = true;
  if (panel.isAsking) return;
  panel.isAsking = true;
  while (panel.isStale && !signal.aborted) {
    panel.isStale = false;
    panel.past = await ask("details", { model, entity }, signal).catch(() => panel.past);
    if (!signal.aborted && panel.overview) paint(panel);
  }
  panel.isAsking = false;
}

function paint({ entity, overview, past }) {
  const named = (all) => all.find((each) => each.name === entity);
  const [unit, machine] = [named(overview.units), named(overview.machines)];
  const application = named(overview.applications);
  const found = unit ?? machine ?? application;
  const close = h("a", { class: "button", href: address({ model: place().model }) }, "Close");
  const title = h("h2", {}, machine ? `Machine ${entity}` : entity);
  draw(
    byId("details"),
    h("div", { class: "heading" }, title, found && badge(found.state), close),
    h(
      "div",
      { key: entity, class: "body" },
      !found && empty("The model has no unit, machine or application of this name."),
      found?.leaving && h("p", { key: "leaving" }, "It is being removed."),
      found?.message && h("p", { key: "message", class: "message" }, found.message),
      unit && aboutUnit(unit),
      machine && aboutMachine(machine, overview),
      application && aboutApplication(application, overview),
      unit &&
        past?.relations.length &&
        part("Relation data", past.relations.map((each) => relationData(each, unit))),
      past?.timeline.length &&
        part(unit ? "Hooks and statuses" : "Statuses", timeline(past.timeline)),
    ),
  );
}

const part = (title, body) => h("section", { key: title }, h("h3", {}, title), body);
const facts = (all) => part("Facts", pairs(Object.entries(all).filter(([, value]) => value)));

function unitsPart(units) {
  const pane = { class: "chips pane", tabindex: "0", "data-arrows": "" };
  return units.length && part("Units", h("div", pane, units.map(unitChip)));
}

function aboutUnit(unit) {
  return facts({
    Agent: [badge(unit.agent.state), ` ${unit.agent.message}`],
    Application: [link(applicationOf(unit)), unit.leader && " (leader)"],
    Charm: unit.charm,
    Machine: link(unit.machine),
    Address: unit.address,
    Ports: unit.ports.join(", "),
  });
}

function aboutMachine({ name, host, address, instance, base, hardware }, { units }) {
  const Host = host && link(host);
  return [
    facts({ Host, Address: address, Instance: instance, Base: base, Hardware: hardware }),
    unitsPart(units.filter((unit) => unit.machine === name)),
  ];
}

function aboutApplication(application, { units, relations }) {
  const { name, charm, base, version, exposed, offers, remote, url, model, user } = application;
  const own = relations.filter((each) => each.ends.includes(name));
  return [
    facts({
      Kind: remote === "consumer" && "An application of another model, which uses an offer",
      Model: model,
      User: user,
      Charm: charm,
      Offer: url,
      Base: base,
      Version: version,
      Exposed: exposed && "yes",
      "Offered as": offers?.join(", "),
    }),
    application.rollout && part("Latest rollout", progress(application.rollout)),
    own.length && part("Relations", h("ul", {}, own.map(relationLine))),
    unitsPart(units.filter((unit) => applicationOf(unit) === name)),
  ];
}

function relationLine({ id, requirer, provider, type, state }) {
  const ends = type === "peer" ? `${provider} (peers)` : `${requirer} → ${provider}`;
  return h("li", { key: id }, ends, state !== "joined" && [" ", badge(state)]);
}
