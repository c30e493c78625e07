// The log knows entities by their tags.

/** The patterns that a machine, a unit, an application or a tag stands for. */
export function tagsOf(name) {
  const dashed = name.replaceAll("/", "-");
  if (!name) return [];
  if (/^(unit|machine)-/.test(name)) return [name];
  if (/^\d/.test(name)) return [`machine-${dashed}`];
  if (/[/*]/.test(name)) return [`unit-${dashed}`];
  // With a bare * for the number, "web" would take in the units of "web-db".
  return [..."0123456789"].map((digit) => `unit-${name}-${digit}*`);
}
