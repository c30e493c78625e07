// The end of the model's log. It follows new lines, and holds still for a reader who scrolls up.

import { ask, follow, turns } from "./controller.js";
import { byId, draw, h } from "./dom.js";
import { empty, time } from "./parts.js";
import { tagsOf } from "./tags.js";

const MOST_LINES = 500;
const nextTurn = turns();
const pane = byId("log");
let lines = [];
let linesMade = 0;
let isPaused = false;
let scrolledTo = 0;
let shownModel = null;

/** Starts again with the filters as they stand, or stops for no model. */
export function watchLog(model) {
  const signal = nextTurn();
  if (!model) return;
  if (model !== shownModel) {
    [shownModel, lines] = [model, []];
    showLog();
  }
  const include = tagsOf(byId("log-entity").value.trim());
  const filters = { include, level: byId("log-level").value };
  let after = null;
  follow(signal, async () => {
    const position = after === null ? { last: MOST_LINES } : { after, wait: 25 };
    const page = await ask("log", { model, read: { ...filters, ...position } }, signal);
    const kept = after === null ? [] : lines;
    lines = [...kept, ...page.records.slice(-MOST_LINES).map(line)].slice(-MOST_LINES);
    after = page.more ? null : page.cursor; // A flood is skipped, not chased.
    if (!isPaused) showLog();
  });
}

export function showLog() {
  const text = byId("log-text").value.toLowerCase();
  const shown = lines.filter((each) => each.text.includes(text)).map((each) => each.row);
  draw(pane, shown.length ? shown : empty("No line matches."));
  pane.scrollTop = pane.scrollHeight;
  scrolledTo = pane.scrollTop;
  pause(false);
}

function pause(wanted) {
  isPaused = wanted;
  byId("log-paused").hidden = !wanted;
}

function line({ time: moment, entity, level, module, message }) {
  const row = h(
    "div",
    { key: linesMade++, class: `line ${level.toLowerCase()}` },
    time(moment),
    h("b", {}, level),
    h("span", { class: "entity", title: module }, entity),
    h("span", {}, message),
  );
  return { row, text: `${entity} ${module} ${message}`.toLowerCase() };
}

pane.addEventListener("scroll", () => {
  const isAtEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 4;
  if (isAtEnd && isPaused) showLog();
  else if (!isAtEnd && pane.scrollTop < scrolledTo) pause(true);
});
new ResizeObserver(() => isPaused || showLog()).observe(pane);
