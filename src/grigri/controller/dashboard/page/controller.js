// Questions to the controller, and the login that they carry. It lasts as long as the tab.

const RETRY_MS = 1000;

export class Refusal extends Error {
  constructor(status, { cause, cure }) {
    super(cure ? `${cause}; ${cure}` : cause);
    this.status = status;
    this.reason = cause;
  }
}

export const account = () => JSON.parse(sessionStorage.getItem("account"));
export const forgetAccount = () => sessionStorage.removeItem("account");

export async function logIn(user, password) {
  keep(await post("log-in", "{}", basic(user, password)));
}

export async function redeem(ticket) {
  keep(await post("redeem", ticket, {}));
}

export function ask(name, question = {}, signal = undefined) {
  const { user, session } = account() ?? {};
  return post(name, JSON.stringify(question), basic(user, session), signal);
}

const mayPass = (refusal) => refusal.status >= 500;
export const pause = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS));

/** Repeats `step` until the signal, or a refusal that is not worth another try. */
export async function follow(signal, step, onRefusal = () => {}, shouldRetry = mayPass) {
  while (!signal.aborted) {
    try {
      await step();
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof Refusal)) throw error;
      onRefusal(error);
      if (!shouldRetry(error)) return;
      await pause();
    }
  }
}

/** Gives a function that ends the work of its last call, and returns the signal for the next. */
export function turns() {
  let current;
  return () => {
    current?.abort();
    current = new AbortController();
    return current.signal;
  };
}

function keep(login) {
  sessionStorage.setItem("account", JSON.stringify(login));
}

function basic(user, secret) {
  const bytes = new TextEncoder().encode(`${user}:${secret}`);
  return { Authorization: `Basic ${btoa(String.fromCodePoint(...bytes))}` };
}

async function post(name, body, headers, signal) {
  let response, reply;
  try {
    response = await fetch(`api/${name}`, { method: "POST", body, headers, signal });
    reply = await response.json();
  } catch {
    const cure = "see that 'grigri dashboard' is still running";
    throw new Refusal(503, { cause: "cannot reach the controller", cure });
  }
  if (!response.ok) throw new Refusal(response.status, reply.error);
  return reply;
}
