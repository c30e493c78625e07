// What is being looked at. It lives in the address's fragment, so links and Back work.

export function place() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

export function address(fields) {
  const given = Object.entries(fields).filter(([, value]) => value);
  return `#${new URLSearchParams(given)}`.replaceAll("%2F", "/");
}

export const addressOf = (entity) => address({ model: place().model, show: entity });

/** Changes the address, and leaves no trace of the old one in the tab's history. */
export function rewrite(fields) {
  history.replaceState(null, "", address({ ...place(), ...fields }));
}
