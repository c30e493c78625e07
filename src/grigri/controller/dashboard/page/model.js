// Keeps the views true to one model. The controller holds each question until there is news.

import { ask, follow, pause, turns } from "./controller.js";
import { showDetails, watchDetails } from "./details.js";
import { byId, draw, h } from "./dom.js";
import { showGraph } from "./graph.js";
import { watchLog } from "./log.js";
import { showMachines } from "./machines.js";
import { badge } from "./parts.js";
import { address, place, rewrite } from "./place.js";
import { showProblems } from "./problems.js";
import { showRollouts } from "./rollouts.js";

const NO_MODEL = "you have no model; one opens here as soon as you are granted it";
const nextTurn = turns();
let readable = []; // the names of the user's models
let watched = null;
let overview = null;
let opener = null;

/** A model that is not there is asked for again and again, as it may be made or granted. */
export function watchModel(onLoggedOut) {
  const signal = nextTurn();
  let shown = null; // the overview, unless the questions have been interrupted since
  if (place().model !== watched) forgetModel();

  async function step() {
    if (!shown) await listModels(signal);
    const { model } = place();
    if (!model) {
      offerModels(NO_MODEL);
      return pause();
    }
    const { revision: since, explained, offersDigest: offers } = shown ?? {};
    const news = await ask("overview", { model, since, explained, offers }, signal);
    if (!news) return;
    if (news.model.uuid !== shown?.model.uuid) begin(model);
    shown = overview = news;
    showModel();
  }

  function onRefusal(refusal) {
    shown = null;
    if (refusal.status === 401) return onLoggedOut(refusal.reason);
    if (refusal.status < 500) return offerModels(refusal.reason);
    const notice = `${refusal.message}.${overview ? " What is shown may be out of date." : ""}`;
    showConnection("lost", "Reconnecting", notice);
  }

  follow(signal, step, onRefusal, (refusal) => refusal.status !== 401);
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
  const views = [showProblems, showRollouts, showGraph, showMachines, showDetails];
  for (const show of views) show(overview);
}

export async function listModels(signal) {
  readable = await ask("models", {}, signal);
  if (!place().model && readable.length) rewrite({ model: readable[0] });
  const { model = "" } = place();
  const options = readable.map((name) => h("option", { key: name }, name));
  const prompt = h("option", { key: "", value: "", disabled: "" }, "Choose a model");
  draw(byId("models"), !readable.includes(model) && prompt, options);
  // Setting it would move the choice of a user who has the list open.
  const chosen = readable.includes(model) ? model : "";
  if (byId("models").value !== chosen) byId("models").value = chosen;
}

function begin(model) {
  watched = model;
  byId("workspace").hidden = false;
  byId("choices").hidden = true;
  showConnection("active", "Live");
  watchLog(model);
  watchDetails(model, place().show);
}

function forgetModel() {
  watchLog(null);
  watchDetails(watched, null);
  watched = overview = null;
  byId("workspace").hidden = byId("choices").hidden = true;
  document.title = "grigri";
}

function offerModels(reason) {
  if (watched) forgetModel();
  showConnection("unknown", "No model", reason);
  const item = (model) => h("li", { key: model }, h("a", { href: address({ model }) }, model));
  draw(byId("choices"), h("h2", {}, "Models that you can open"), h("ul", {}, readable.map(item)));
  byId("choices").hidden = !readable.length;
}

function showConnection(state, word, notice = "") {
  draw(byId("connection"), badge(state, word));
  draw(byId("notice"), notice);
}
