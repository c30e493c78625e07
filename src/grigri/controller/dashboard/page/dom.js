// The one way to the document. A string only ever becomes a text node, and drawing again changes
// just what differs, so focus, selection and scroll stay where they are.

const SVG = "http://www.w3.org/2000/svg";
const SVG_TAGS = new Set(["svg", "svg:a", "g", "path", "rect", "text", "tspan", "title"]);
const drawn = new WeakMap();

export const byId = (id) => document.getElementById(id);

/** Describes an element. A `key` among its attributes tells it from its siblings. */
export function h(tag, { key, ...attributes } = {}, ...children) {
  return { tag, key, attributes, children: present(children) };
}

export function draw(parent, ...children) {
  reconcile(parent, present(children));
}

function present(children) {
  return children.flat(Infinity).filter(Boolean);
}

function reconcile(parent, children) {
  const old = new Map([...parent.childNodes].map((node) => [drawn.get(node)?.identity, node]));
  const nodes = children.map((child, index) => {
    const identity = `${child.tag} ${child.key ?? `#${index}`}`;
    const node = old.get(identity) ?? create(child);
    old.delete(identity);
    update(node, child, identity);
    return node;
  });
  const kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function create({ tag }) {
  if (!tag) return document.createTextNode("");
  return SVG_TAGS.has(tag) ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function update(node, child, identity) {
  const before = drawn.get(node)?.child;
  if (before === child) return;
  drawn.set(node, { identity, child });
  if (!child.tag) {
    node.data = child;
    return;
  }
  for (const name in { ...before?.attributes, ...child.attributes }) {
    const value = child.attributes[name];
    if (value === before?.attributes[name]) continue;
    if (value === undefined || value === false) node.removeAttribute(name);
    else if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  reconcile(node, child.children);
}
