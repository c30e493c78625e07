// The log knows entities by their tags.

// "machine-learning" and "unit-tests" are applications.
const TAG = /^(controller-(\d+|\*)|machine-[\d*][^/]*|unit-[^/]*(-\d+|\*))$/;

/** The log's filters for a machine, a unit, an application or a tag. */
export function filtersFor(name) {
  const dashed = name.replaceAll("/", "-");
  if (!name) return {};
  if (TAG.test(name)) return { include: [name] };
  if (/^\d/.test(name)) return { include: [`machine-${dashed}`] };
  if (/[/*]/.test(name)) return { include: [`unit-${dashed}`] };
  // "web" must not take in the units of "web-db", or those of "web-2fa".
  return { include: [`unit-${name}-*`], exclude: [`unit-${name}-*-*`] };
}
