// Logging in and out, and the wiring of the page's fixed controls.

import { account, ask, forgetAccount, logIn, redeem } from "./controller.js";
import { byId, draw } from "./dom.js";
import { onKey } from "./keyboard.js";
import { filterLog } from "./log.js";
import { goToPlace, listModels, showModel, stopWatching, watchModel } from "./model.js";
import { address, place, rewrite } from "./place.js";
import { restoreTheme, switchTheme } from "./theme.js";

const form = byId("login");
const on = (id, event, handler) => byId(id).addEventListener(event, handler);

async function arrive() {
  const { ticket } = place();
  let reason = "";
  if (ticket) {
    rewrite({ ticket: null });
    await redeem(ticket).catch((refusal) => (reason = refusal.reason));
  }
  if (account()) enter();
  else askForLogin(reason);
}

function enter() {
  form.hidden = true;
  byId("dashboard").hidden = false;
  draw(byId("user"), account().user);
  watchModel(askForLogin);
}

function askForLogin(reason) {
  stopWatching();
  forgetAccount();
  byId("dashboard").hidden = byId("workspace").hidden = true;
  form.hidden = false;
  draw(byId("login-refusal"), reason);
  form.elements.user.focus();
}

async function submitLogin(event) {
  event.preventDefault();
  try {
    await logIn(form.elements.user.value.trim(), form.elements.password.value);
    form.reset();
    enter();
  } catch (refusal) {
    draw(byId("login-refusal"), refusal.message);
  }
}

/** The reload leaves nothing of the model in the page. */
async function logOut() {
  stopWatching();
  await ask("log-out", { session: account().session }).catch(() => {});
  forgetAccount();
  rewrite({ model: null, show: null });
  location.reload();
}

on("login", "submit", submitLogin);
on("log-out", "click", logOut);
on("theme", "click", switchTheme);
on("models", "focus", () => listModels().catch(() => {}));
on("models", "change", ({ target }) => (location.hash = address({ model: target.value })));
on("machine-filter", "input", showModel);
for (const id of ["log-entity", "log-text", "log-level"]) on(id, "input", filterLog);
addEventListener("resize", showModel);
addEventListener("keydown", onKey);
addEventListener("hashchange", () => {
  if (place().ticket) arrive();
  else if (account()) goToPlace(askForLogin);
});
// A browser has six connections for all its tabs, so one that is out of sight holds none.
document.addEventListener("visibilitychange", () => {
  if (document.hidden) stopWatching();
  else if (account()) watchModel(askForLogin);
});

restoreTheme();
arrive();
