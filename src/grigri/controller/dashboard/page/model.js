// Keeps the views true to one model. The controller holds each question until there is news.

import { ask, follow, turns } from "./controller.js";
import { showDetails, watchDetails } from "./details.js";
import { byId, draw, h } from "./dom.js";
import { showGraph } from "./graph.js";
import { watchLog } from "./log.js";
import { showMachines } from "./machines.js";
import { badge } from "./parts.js";
import { place, rewrite } from "./place.js";
import { showProblems } from "./problems.js";

const nextTurn = turns();
let watched = null;
let overview = null;
let opener = null;

export function watchModel(onLoggedOut) {
  const signal = nextTurn();
  let since = null;
  if (place().model !== watched) forgetModel();

  async function step() {
    if (since === null) await begin(signal);
    if (!watched) return stopWatching();
    const news = await ask("overview", { model: watched, since: since ?? -1 }, signal);
    since = news?.revision ?? since;
    overview = news ?? overview;
    byId("workspace").hidden = false;
    showConnection("active", "Live");
    if (news) showModel();
  }

  follow(signal, step, (refusal) => {
    since = null;
    if (refusal.status === 401) return onLoggedOut(refusal.reason);
    if (refusal.mayPass) {
      const notice = `${refusal.message}. What is shown may be out of date.`;
      return showConnection("lost", "Reconnecting", notice);
    }
    forgetModel();
    showConnection("unknown", "No model", refusal.message);
  });
}

export function stopWatching() {
  nextTurn();
  watchLog(null);
  watchDetails(watched, null);
}

/** For a change of address. Focus goes into the details, and back to where it came from. */
export function goToPlace(onLoggedOut) {
  const { model, show } = place();
  if (model !== watched) return watchModel(onLoggedOut);
  if (show && !byId("details").contains(document.activeElement)) opener = document.activeElement;
  watchDetails(model, show);
  showModel();
  (show ? byId("details") : opener)?.focus();
}

export function showModel() {
  if (!overview) return;
  for (const show of [showProblems, showGraph, showMachines, showDetails]) show(overview);
}

export async function listModels(signal) {
  const names = await ask("models", {}, signal);
  if (!place().model) rewrite({ model: names[0] });
  draw(byId("models"), names.map((name) => h("option", { key: name }, name)));
  byId("models").value = place().model;
}

async function begin(signal) {
  await listModels(signal);
  watched = place().model;
  if (!watched) showConnection("unknown", "No model", "you have no model; ask for a grant");
  watchLog(watched);
  watchDetails(watched, place().show);
}

function forgetModel() {
  watched = overview = null;
  byId("workspace").hidden = true;
}

function showConnection(state, word, notice = "") {
  draw(byId("connection"), badge(state, word));
  draw(byId("notice"), notice);
}
