// The root causes in the model, worst first, each with its chain, its evidence and its cure.

import { byId, draw, h } from "./dom.js";
import { badge, counted, link, sign } from "./parts.js";
import { place } from "./place.js";

const MOST_CAUSES = 30;
const MOST_HELD_UP = 8;
const SHOWN_KINDS = ["unit", "application", "machine", "container"];
const CUT = "There may be more: cure these, or name an entity to 'grigri why'.";

export function showProblems({ causes, cut, applications, units, machines, model }) {
  const wrong = causes.filter((each) => each.severity !== "waiting");
  const [state, verdict] = wrong.length
    ? [wrong[0].severity, `${cut ? "At least " : ""}${counted(wrong.length, "problem")}`]
    : causes.length
      ? ["waiting", "Work is under way"]
      : ["active", "All is well"];
  const totals = [
    counted(applications.length, "application"),
    counted(units.length, "unit"),
    counted(machines.length, "machine"),
    [model.cloud, model.region].filter(Boolean).join("/"),
  ];
  document.title = `${wrong.length ? `(${wrong.length}) ` : ""}${model.name} · grigri`;
  draw(byId("verdict"), sign(state), verdict);
  draw(byId("totals"), totals.join(" · "));
  const left = wrong.length - MOST_CAUSES;
  draw(
    byId("problems"),
    wrong.slice(0, MOST_CAUSES).map(problem),
    left > 0 && h("p", { key: "rest", class: "quiet" }, `'grigri why' lists ${left} more.`),
    cut && h("p", { key: "cut", class: "quiet" }, CUT),
  );
}

function problem({ severity, summary, chain, evidence, holds_up, advice, cures }) {
  const output = h("pre", { tabindex: "0" }, evidence.join("\n"));
  return h(
    "article",
    { key: `${chain.at(-1)?.entity} ${summary}`, class: `card problem ${severity}` },
    h("h3", {}, badge(severity), h("span", {}, summary)),
    h("p", { class: "quiet" }, chain.map(step), heldUp(holds_up)),
    advice && h("p", { key: "advice" }, sentence(advice)),
    cures.map(inModel).map(cure),
    evidence.length && h("details", { key: "evidence" }, h("summary", {}, "Evidence"), output),
  );
}

/** The page's model need not be the current one of the shell where a command is pasted. */
function inModel(command) {
  return command.includes(" -m ") ? command : `${command} -m ${place().model}`;
}

function sentence(advice) {
  const aimed = advice.replace(/(?<=')grigri [^']+(?=')/g, inModel);
  return aimed[0].toUpperCase() + aimed.slice(1);
}

function step({ kind, entity }, index) {
  return [index && " → ", `${kind} `, SHOWN_KINDS.includes(kind) ? link(entity) : entity];
}

function heldUp(entities) {
  const left = entities.length - MOST_HELD_UP;
  const named = (each) => (each.includes(":") ? each : link(each)); // A relation has no page.
  const shown = entities.slice(0, MOST_HELD_UP).map((each, index) => [index && ", ", named(each)]);
  return entities.length && [" · holds up ", shown, left > 0 && ` and ${left} more`];
}

function cure(command) {
  const onclick = () => navigator.clipboard.writeText(command);
  const copy = h("button", { onclick, "aria-label": `Copy ${command}` }, "Copy");
  return h("div", { key: command, class: "cure" }, h("code", {}, command), copy);
}
