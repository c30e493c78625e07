// Applications and their relations, drawn from the columns and rows that the controller gives.

import { byId, draw, h } from "./dom.js";
import { applicationOf, counted, empty, signOf, toneOf } from "./parts.js";
import { addressOf, place } from "./place.js";

const [WIDTH, HEIGHT, COLUMN, ROW, MARGIN] = [156, 54, 232, 74, 16];
const [LONGEST_NAME, LONGEST_LABEL] = [13, 11];

export function showGraph({ applications, relations, units, graph }) {
  if (!applications.length) {
    draw(byId("graph"), empty("Nothing is deployed. 'grigri deploy' adds an application."));
    return;
  }
  const points = [...Object.values(graph.places), ...graph.detours.flatMap(([, way]) => way)];
  const [right, bottom] = corner([0, 1].map((axis) => Math.max(...points.map((p) => p[axis]))));
  const [width, height] = [right + WIDTH + MARGIN, bottom + HEIGHT + MARGIN];
  const unitsOf = Map.groupBy(units, applicationOf);
  const between = relations.filter((each) => each.type !== "peer");
  const links = Map.groupBy(between, (each) => pairOf(each.ends));
  const detours = new Map(graph.detours.map(([ends, way]) => [pairOf(ends), way]));
  const edges = [...links].map(([pair, all]) => edge(pair, all, graph.places, detours.get(pair)));
  const nodes = applications.map((each) =>
    node(each, unitsOf.get(each.name) ?? [], graph.places[each.name]),
  );
  const size = { width, height, class: width > 3 * COLUMN && "wide" };
  draw(byId("graph"), h("svg", size, h("g", {}, edges), h("g", {}, nodes)));
}

const pairOf = (ends) => ends.toSorted().join(" ");
const corner = ([column, row]) => [MARGIN + column * COLUMN, MARGIN + row * ROW];
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function node({ name, state, offer }, units, point) {
  const size = offer ? "offer" : counted(units.length, "unit");
  const attributes = {
    key: name,
    class: `node ${toneOf(state)}`,
    href: addressOf(name),
    tabindex: "-1",
    "aria-label": `${name}, ${state}, ${size}`,
    "aria-current": place().show === name,
  };
  return h(
    "svg:a",
    attributes,
    h("title", {}, name),
    h(
      "g",
      { transform: `translate(${corner(point)})` },
      h("rect", { class: "box", width: WIDTH, height: HEIGHT, rx: 10 }),
      h("rect", { class: "disc", x: 11, y: 10, width: 16, height: 16, rx: 8 }),
      h("text", { class: "mark", x: 19, y: 22 }, signOf(state)),
      h("text", { class: "name", x: 34, y: 23 }, shortened(name, LONGEST_NAME)),
      h("text", { class: "state", x: 12, y: 43 }, `${state} · ${size}`),
    ),
  );
}

function edge(key, relations, places, detour = []) {
  const stops = [...relations[0].ends.map((name) => places[name]), ...detour]
    .map(corner)
    .map(([x, y]) => [x, y + HEIGHT / 2])
    .sort(([a], [b]) => a - b);
  const curves = stops.slice(1).map(([x, y], index) => {
    const [fromX, fromY] = stops[index];
    const middle = (fromX + WIDTH + x) / 2;
    return `L${fromX + WIDTH},${fromY} C${middle},${fromY} ${middle},${y} ${x},${y}`;
  });
  const [[x, y], [nextX, nextY]] = stops;
  const halfway = { x: (x + WIDTH + nextX) / 2, y: (y + nextY) / 2 - 5 };
  const words = relations.map((each) => `${each.requirer} requires ${each.provider}`).join("\n");
  const label = relations.length > 1 ? `${relations.length} relations` : relations[0].interface;
  return h(
    "g",
    { key, class: `edge ${relations[0].type}`, role: "img" },
    h("title", {}, words),
    h("path", { d: `M${x + WIDTH},${y} ${curves.join(" ")}` }),
    h("text", halfway, shortened(label, LONGEST_LABEL)),
  );
}
