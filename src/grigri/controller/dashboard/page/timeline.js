// Hooks and statuses, newest first. A bar compares a hook's time with the longest.

import { h } from "./dom.js";
import { sign, time } from "./parts.js";

export function timeline(events) {
  const longest = Math.max(1, ...events.map((each) => each.seconds ?? 0));
  return h("ol", { class: "timeline" }, events.map((each) => event(each, longest)));
}

function event({ time: moment, hook, state, message, seconds }, longest) {
  const what = hook ? [h("code", {}, hook), state === "failed" && " failed"] : `became ${state}`;
  const bar = h("meter", { value: seconds, max: longest, "aria-hidden": "true" });
  return h(
    "li",
    { key: `${moment} ${hook} ${state}`, class: hook ? "hook" : "quiet" },
    time(moment),
    sign(state),
    h("span", {}, what, message && `: ${message}`),
    typeof seconds === "number" && h("small", {}, bar, `${seconds.toFixed(2)} s`),
  );
}
