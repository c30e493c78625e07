// Small things that several views show. A state always has a sign or a word, beside its colour.

import { h } from "./dom.js";
import { addressOf } from "./place.js";

const TONES = {
  good: ["active", "started", "idle", "ran", "joined", "completed"],
  bad: ["error", "failed", "down", "lost", "broken", "terminated"],
  stuck: ["blocked", "warning", "suspending", "suspended", "paused", "rolled-back"],
  busy: [
    ...["waiting", "maintenance", "pending", "executing", "allocating", "rebooting"],
    ...["running", "rolling-back"],
  ],
  leaving: ["removing"],
};
const SIGNS = { good: "✓", bad: "✕", stuck: "!", busy: "…", leaving: "↓", plain: "–" };
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

export const toneOf = (state) =>
  Object.keys(TONES).find((tone) => TONES[tone].includes(state)) ?? "plain";
export const signOf = (state) => SIGNS[toneOf(state)];
export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const applicationOf = (unit) => unit.name.split("/")[0];
export const empty = (text) => h("p", { class: "empty" }, text);
export const link = (entity) => h("a", { href: addressOf(entity) }, entity);

export const sign = (state) =>
  h("span", { class: `sign ${toneOf(state)}`, "aria-hidden": "true" }, signOf(state));

export const badge = (state, text = state) =>
  h("span", { class: `badge ${toneOf(state)}` }, sign(state), text);

export function time(seconds) {
  const moment = new Date(seconds * 1000);
  const day = moment.toDateString() !== new Date().toDateString() && `${DAY.format(moment)} `;
  return h("time", { title: moment.toString() }, day, CLOCK.format(moment));
}

/** For a pane whose links are reached by the arrow keys. */
export function unitChip({ name, state, message, leader, leaving }) {
  const attributes = {
    key: name,
    class: `chip ${toneOf(state)}`,
    href: addressOf(name),
    tabindex: "-1",
    title: message ? `${state}: ${message}` : state,
    "aria-label": `${name}, ${state}${leader ? ", leader" : ""}`,
  };
  const note = leaving && h("small", {}, "removing");
  return h("a", attributes, sign(state), name, leader && "*", note);
}

export function pairs(entries) {
  const row = ([name, value]) => h("div", { key: name }, h("dt", {}, name), h("dd", {}, value));
  return h("dl", {}, entries.map(row));
}
