// Applications and their relations, drawn from the columns and rows that the controller gives.
// No name is cut short. Where a narrow screen would hide columns, there is only one.

import { byId, draw, h } from "./dom.js";
import { LABEL_FONT, NAME_FONT, widthOf, wrapped } from "./lettering.js";
import { applicationOf, counted, empty, signOf, toneOf } from "./parts.js";
import { addressOf, place } from "./place.js";

const [NARROWEST, WIDEST, AROUND_NAME, HEIGHT, LINE] = [164, 250, 46, 54, 17];
const [SMALLEST_GAP, WIDEST_LABEL, ROW_GAP, MARGIN, PADDING] = [76, 110, 20, 16, 8];
const [NARROW_SCREEN, WIDE_GRAPH, ARC] = [640, 720, 48];

export function showGraph({ applications, relations, units, graph }) {
  const pane = byId("graph");
  if (!applications.length) {
    draw(pane, empty("Nothing is deployed. 'grigri deploy' adds an application."));
    return;
  }
  const between = relations.filter((each) => each.type !== "peer");
  const links = [...Map.groupBy(between, (each) => pairOf(each.ends)).values()];
  const titles = new Map(applications.map(({ name, label }) => [name, label ?? name]));
  const room = pane.clientWidth - 2 * PADDING;
  let plan = inColumns(titles, links, graph);
  if (innerWidth < NARROW_SCREEN && plan.width > room) plan = stacked(titles, graph, room);
  const unitsOf = Map.groupBy(units, applicationOf);
  const nodes = applications.map((each) => node(each, unitsOf.get(each.name) ?? [], plan));
  const edges = links.map((all) => edge(all, plan));
  const { width, height } = plan;
  const size = { width, height, class: width > WIDE_GRAPH && "wide" };
  draw(pane, h("svg", size, h("g", {}, edges), h("g", {}, nodes)));
}

const pairOf = (ends) => ends.toSorted().join(" ");
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);

/** One size for all boxes, and the lines of each one's title, by its name. */
function boxFor(titles, widest) {
  const wanted = largest([...titles].map(([, title]) => widthOf(title, NAME_FONT))) + AROUND_NAME;
  const width = Math.max(NARROWEST, Math.min(widest, wanted));
  const linesOf = (title) => wrapped(title, NAME_FONT, width - AROUND_NAME);
  const lines = new Map([...titles].map(([name, title]) => [name, linesOf(title)]));
  const height = HEIGHT + LINE * (largest([...lines.values()].map((each) => each.length)) - 1);
  return { width, height, lines };
}

function inColumns(titles, links, { places, detours }) {
  const box = boxFor(titles, WIDEST);
  const label = largest(links.map((all) => widthOf(labelOf(all), LABEL_FONT)));
  const gap = Math.max(SMALLEST_GAP, Math.min(WIDEST_LABEL, label) + MARGIN);
  const corner = ([column, row]) => [
    MARGIN + column * (box.width + gap),
    MARGIN + row * (box.height + ROW_GAP),
  ];
  const ways = new Map(detours.map(([ends, way]) => [pairOf(ends), way]));
  const corners = [...Object.values(places), ...[...ways.values()].flat()].map(corner);
  const stops = (ends) => [...ends.map((name) => places[name]), ...(ways.get(pairOf(ends)) ?? [])];
  return {
    box,
    width: largest(corners.map(([x]) => x)) + box.width + MARGIN,
    height: largest(corners.map(([, y]) => y)) + box.height + MARGIN,
    cornerOf: (name) => corner(places[name]),
    route: (ends) => across(stops(ends).map(corner), box),
  };
}

function stacked(titles, { places }, room) {
  const names = [...titles.keys()];
  const box = boxFor(titles, room - ARC - 2 * PADDING);
  const byPlace = (a, b) => places[a][1] - places[b][1] || places[a][0] - places[b][0];
  const rows = new Map(names.toSorted(byPlace).map((name, row) => [name, row]));
  const top = (row) => PADDING + row * (box.height + PADDING);
  const right = PADDING + box.width;
  function route(ends) {
    const [first, last] = ends.map((name) => rows.get(name));
    const [from, to] = [first, last].map((row) => top(row) + box.height / 2);
    const far = right + Math.min(ARC * 1.3, 12 + 12 * Math.abs(first - last));
    return { d: `M${right},${from} C${far},${from} ${far},${to} ${right},${to}` };
  }
  const cornerOf = (name) => [PADDING, top(rows.get(name))];
  return { box, width: right + ARC + PADDING, height: top(names.length), cornerOf, route };
}

/** A line from left to right through these boxes' places, and where its label goes. */
function across(corners, { width, height }) {
  const stops = corners.map(([x, y]) => [x, y + height / 2]).sort(([a], [b]) => a - b);
  const curves = stops.slice(1).map(([x, y], index) => {
    const [fromX, fromY] = stops[index];
    const middle = (fromX + width + x) / 2;
    return `L${fromX + width},${fromY} C${middle},${fromY} ${middle},${y} ${x},${y}`;
  });
  const [[x, y], [nextX, nextY]] = stops;
  const halfway = { x: (x + width + nextX) / 2, y: (y + nextY) / 2 - 5 };
  return { d: `M${x + width},${y} ${curves.join(" ")}`, halfway };
}

function node({ name, label, state, remote }, units, { box, cornerOf }) {
  const size = remote ?? counted(units.length, "unit");
  const attributes = {
    key: name,
    class: `node ${toneOf(state)}`,
    href: addressOf(name),
    tabindex: "-1",
    "aria-label": `${label ?? name}, ${state}, ${size}`,
    "aria-current": place().show === name,
  };
  const line = (text, index) => h("tspan", { x: 34, y: 23 + index * LINE }, text);
  return h(
    "svg:a",
    attributes,
    h(
      "g",
      { transform: `translate(${cornerOf(name)})` },
      h("rect", { class: "box", width: box.width, height: box.height, rx: 10 }),
      h("rect", { class: "disc", x: 11, y: 10, width: 16, height: 16, rx: 8 }),
      h("text", { class: "mark", x: 19, y: 22 }, signOf(state)),
      h("text", { class: "name" }, box.lines.get(name).map(line)),
      h("text", { class: "state", x: 12, y: box.height - 11 }, `${state} · ${size}`),
    ),
  );
}

const unusual = (relations) => relations.find((each) => each.state !== "joined");

function labelOf(relations) {
  const state = unusual(relations)?.state;
  if (relations.length === 1) return state ?? relations[0].interface;
  const alike = relations.filter((each) => each.state === state).length;
  return state ? `${alike} of ${relations.length} ${state}` : `${relations.length} relations`;
}

function edge(relations, { route }) {
  const [{ ends, type }] = relations;
  const { d, halfway } = route(ends);
  const words = (each) => `${each.requirer} requires ${each.provider}: ${each.state}`;
  const lines = wrapped(labelOf(relations), LABEL_FONT, WIDEST_LABEL);
  const line = (text, index) =>
    h("tspan", { x: halfway.x, y: halfway.y - 12 * (lines.length - 1 - index) }, text);
  return h(
    "g",
    { key: pairOf(ends), class: `edge ${type} ${toneOf(unusual(relations)?.state)}`, role: "img" },
    h("title", {}, relations.map(words).join("\n")),
    h("path", { d }),
    halfway && h("text", {}, lines.map(line)),
  );
}
