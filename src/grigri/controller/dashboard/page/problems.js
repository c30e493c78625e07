// All the root causes that `why` gives, worst first, each with its chain, evidence and cure.

import { byId, draw, h } from "./dom.js";
import { badge, counted, link, sign } from "./parts.js";

const MOST_HELD_UP = 8;
const SHOWN_KINDS = ["unit", "application", "saas", "machine", "container"];
const CUT = "There may be more: cure these, or name an entity to 'grigri why'.";

export function showProblems({ causes, cut, applications, units, machines, model }) {
  const wrong = causes.filter((each) => each.severity !== "waiting");
  const [state, words] = verdict(model, causes, wrong, cut);
  const totals = [
    counted(applications.filter((each) => !each.remote).length, "application"),
    counted(units.length, "unit"),
    counted(machines.length, "machine"),
    [model.cloud, model.region].filter(Boolean).join("/"),
  ];
  const names = new Set([...applications, ...units, ...machines].map((each) => each.name));
  document.title = `${wrong.length ? `(${wrong.length}) ` : ""}${model.name} · grigri`;
  draw(byId("verdict"), sign(state), words);
  draw(byId("totals"), totals.join(" · "));
  draw(
    byId("problems"),
    causes.map((cause) => problem(cause, names)),
    cut && h("p", { key: "cut", class: "quiet" }, CUT),
  );
}

function verdict(model, causes, wrong, cut) {
  const least = cut ? "at least " : "";
  const problems = wrong.length && least + counted(wrong.length, "problem");
  if (model.leaving) {
    const words = `The model is being destroyed${problems ? `, with ${problems}` : ""}`;
    return [wrong[0]?.severity ?? "removing", words];
  }
  if (problems) return [wrong[0].severity, capitalized(problems)];
  if (causes.length) return ["waiting", `Waiting on ${least}${counted(causes.length, "thing")}`];
  return ["active", "All is well"];
}

function problem({ severity, summary, chain, evidence, holds_up, advice, cures }, names) {
  const output = h("pre", { tabindex: "0" }, evidence.join("\n"));
  const steps = chain.map((each, index) => [index && " → ", step(each, summary)]);
  return h(
    "article",
    { key: `${chain.at(-1)?.entity} ${summary}`, class: `card problem ${severity}` },
    h("h3", {}, badge(severity), h("span", {}, summary)),
    h("p", { class: "quiet" }, steps, heldUp(holds_up, names)),
    advice && h("p", { key: "advice" }, capitalized(advice)),
    cures.map(cure),
    evidence.length && h("details", { key: "evidence" }, h("summary", {}, "Evidence"), output),
  );
}

const capitalized = (text) => text[0].toUpperCase() + text.slice(1);

function step({ kind, entity, message }, summary) {
  const name = SHOWN_KINDS.includes(kind) ? link(entity) : entity;
  return [`${kind} `, name, !summary.includes(message) && ` (${message})`];
}

function heldUp(entities, names) {
  const left = entities.length - MOST_HELD_UP;
  const named = (each) => (names.has(each) ? link(each) : each);
  const shown = entities.slice(0, MOST_HELD_UP).map((each, index) => [index && ", ", named(each)]);
  return entities.length && [" · holds up ", shown, left > 0 && ` and ${left} more`];
}

function cure(command) {
  const onclick = () => navigator.clipboard.writeText(command);
  const copy = h("button", { onclick, "aria-label": `Copy ${command}` }, "Copy");
  return h("div", { key: command, class: "cure" }, h("code", {}, command), copy);
}
