// The last lines of the model's log that match the filters, which the controller applies to all of
// it. It follows new lines, and holds still for a reader who scrolls up.

import { ask, follow, turns } from "./controller.js";
import { byId, draw, h } from "./dom.js";
import { empty, time } from "./parts.js";
import { filtersFor } from "./tags.js";

const MOST_LINES = 500;
const TYPING_MS = 200;
const CUT = `These are the last ${MOST_LINES} lines that match. The filters search the whole log.`;
const nextTurn = turns();
const pane = byId("log");
let lines = [];
let linesMade = 0;
let whenEmpty = "";
let isPaused = false;
let scrolledTo = 0;
let watched = null;
let shownModel = null;
let typing;

/** Starts again with the filters as they stand, or stops for no model. */
export function watchLog(model) {
  const signal = nextTurn();
  watched = model;
  if (!model) return;
  if (model !== shownModel) showInstead("Reading the log…");
  shownModel = model;
  const [text, level] = [byId("log-text").value, byId("log-level").value];
  const filters = { ...filtersFor(byId("log-entity").value.trim()), text, level };
  let after = null;

  async function step() {
    const position = after === null ? { last: MOST_LINES } : { after, wait: 25 };
    const page = await ask("log", { model, read: { ...filters, ...position } }, signal);
    const kept = after === null ? [] : lines;
    lines = [...kept, ...page.records.slice(-MOST_LINES).map(line)].slice(-MOST_LINES);
    after = page.more ? null : page.cursor; // A flood is skipped, not chased.
    whenEmpty = `No line matches, at ${level} or above.`;
    if (!isPaused) showLog();
  }

  follow(signal, step, (refusal) => refusal.status === 400 && showInstead(refusal.message));
}

/** A search reads the whole log, so it waits for a pause in the typing. */
export function filterLog() {
  nextTurn();
  showInstead("Searching the log…");
  clearTimeout(typing);
  typing = setTimeout(() => watchLog(watched), TYPING_MS);
}

function showInstead(words) {
  [lines, whenEmpty] = [[], words];
  showLog();
}

function showLog() {
  const cut = lines.length === MOST_LINES && h("p", { key: "cut", class: "empty" }, CUT);
  draw(pane, cut, lines.length ? lines : empty(whenEmpty));
  pane.scrollTop = pane.scrollHeight;
  scrolledTo = pane.scrollTop;
  pause(false);
}

function pause(wanted) {
  isPaused = wanted;
  byId("log-paused").hidden = !wanted;
}

function line({ time: moment, entity, level, module, message }) {
  return h(
    "div",
    { key: linesMade++, class: `line ${level.toLowerCase()}` },
    time(moment),
    h("b", {}, level),
    h("span", { class: "entity", title: module }, entity),
    h("span", {}, message),
  );
}

pane.addEventListener("scroll", () => {
  const isAtEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 4;
  if (isAtEnd && isPaused) showLog();
  else if (!isAtEnd && pane.scrollTop < scrolledTo) pause(true);
});
new ResizeObserver(() => isPaused || showLog()).observe(pane);
