// A pane of links is one stop for Tab, however many it holds; the arrow keys move within it.

import { byId } from "./dom.js";
import { address, place } from "./place.js";

export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) return;
  const pane = event.target.closest("[data-arrows]");
  const next = event.key === "/" ? byId("machine-filter") : pane && linkFor(event, pane);
  if (next) {
    event.preventDefault();
    next.focus();
    next.select?.(); // What is typed next replaces the last filter.
  } else if (event.key === "Escape") {
    location.hash = address({ model: place().model });
  }
}

function linkFor({ key, target }, pane) {
  const links = [...pane.querySelectorAll("a")];
  const index = links.indexOf(target);
  const row = target.closest("li");
  const [before, after] = [links[index - 1], links[index + 1]];
  return {
    ArrowLeft: before,
    ArrowRight: after,
    ArrowUp: row ? row.previousSibling?.querySelector("a") : before,
    ArrowDown: row ? row.nextSibling?.querySelector("a") : after,
    Home: links[0],
    End: links.at(-1),
  }[key];
}
