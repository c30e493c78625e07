// Light or dark: the system's choice, until the user makes one.

const root = document.documentElement;

export function restoreTheme() {
  root.dataset.theme = localStorage.getItem("theme") ?? "system";
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const current = localStorage.getItem("theme") ?? system;
  localStorage.setItem("theme", current === "dark" ? "light" : "dark");
  restoreTheme();
}
