// Each application's latest rollout: how far it has come, what it waits for, and its steps.

import { byId, draw, h } from "./dom.js";
import { applicationOf, badge, link, time, unitChip } from "./parts.js";

const MOST_UNITS = 60;

/** One that has completed is left to its application's details. */
export function showRollouts({ applications, units }) {
  const shown = applications.filter(({ rollout }) => rollout && rollout.state !== "completed");
  byId("rollouts-card").hidden = !shown.length;
  draw(byId("rollouts"), shown.map((each) => article(each, units)));
}

function article({ name, rollout }, units) {
  const own = units.filter((unit) => applicationOf(unit) === name);
  return h(
    "article",
    { key: name, class: "rollout" },
    h("h3", {}, link(name)),
    progress(rollout),
    !rollout.ended && byCharm(rollout, own),
  );
}

export function progress({ state, since, message, from, to, done, total, back, failure, steps }) {
  const count = `${done} of ${total} ${back ? "put back" : "refreshed"}`;
  const bar = { value: String(done), max: String(total || 1), "aria-label": count };
  const list = h("ol", {}, steps.map((step) => h("li", {}, step)));
  return h(
    "div",
    { class: "progress" },
    h("p", {}, badge(state), h("code", {}, `${from} → ${to}`), time(since)),
    h("p", {}, h("progress", bar), count),
    h("p", { role: "status" }, message),
    failure && failure !== message && h("p", { key: "failure" }, `It failed at ${failure}`),
    steps.length && h("details", { key: "steps" }, h("summary", {}, "Steps"), list),
  );
}

/** The batch comes first, so that it is seen among any number of units. */
function byCharm({ batch }, units) {
  const inTurn = (unit) => batch.includes(unit.name);
  const groups = [
    ["In this batch", units.filter(inTurn)],
    ...[...new Set(units.map((unit) => unit.charm))].sort().map((charm) => [
      `On ${charm}`,
      units.filter((unit) => unit.charm === charm && !inTurn(unit)),
    ]),
  ];
  const group = ([title, members]) => {
    const more = members.length - MOST_UNITS;
    const chips = [members.slice(0, MOST_UNITS).map(unitChip), more > 0 && `and ${more} more`];
    const row = [h("dt", {}, title), h("dd", { class: "chips" }, chips)];
    return members.length && h("div", { key: title }, row);
  };
  const pane = { key: "units", class: "pane", tabindex: "0", "data-arrows": "" };
  return h("dl", pane, groups.map(group));
}
