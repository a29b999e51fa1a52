import { Exact } from "./api.js";
import { box, choice, el } from "./dom.js";
import { asText } from "./format.js";

const HEIGHT = 260;
const MARGIN = { left: 56, right: 16, top: 12, bottom: 28 };
const MOST_POINTS = 500;
const LABEL_WIDTH = 76;

/** @typedef {{label: string, value: number, tip?: string}} Point */

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * Round values that span zero and all the points.
 * @param {number[]} values
 */
function ticksFor(values) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = (high - low || 1) / 4;
  const magnitude = 10 ** Math.floor(Math.log10(rough));
  const round = ([1, 2, 5].find((factor) => factor * magnitude >= rough) ?? 10) * magnitude;
  const step = values.every(Number.isInteger) ? Math.max(round, 1) : round;
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(Math.ceil(high / step) - first, 1) + 1 }, (_, i) => (first + i) * step);
}

/**
 * @param {Point[]} points
 * @param {string} kind "Bars" or "Line"
 * @param {string} title
 * @param {number} width
 */
export function chart(points, kind, title, width) {
  const ticks = ticksFor(points.map((point) => point.value));
  const [low, high] = [ticks[0], ticks[ticks.length - 1]];
  const band = (width - MARGIN.left - MARGIN.right) / points.length;
  /** @param {number} i */
  const x = (i) => MARGIN.left + (i + 0.5) * band;
  /** @param {number} value */
  const y = (value) => MARGIN.top + ((high - value) / (high - low)) * (HEIGHT - MARGIN.top - MARGIN.bottom);
  const image = svg("svg", { class: "chart", viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": title });
  for (const tick of ticks) {
    const label = tick.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
    image.append(
      svg("line", { x1: MARGIN.left, x2: width - MARGIN.right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: MARGIN.left - 8, y: y(tick) + 4, "text-anchor": "end" }, label),
    );
  }
  if (kind === "Line")
    image.append(svg("polyline", { points: points.map((p, i) => `${x(i)},${y(p.value)}`).join(" ") }));
  const labelEvery = Math.ceil(LABEL_WIDTH / band);
  const longestLabel = Math.floor((band * labelEvery) / 7);
  const barWidth = Math.min(band * 0.72, 72);
  points.forEach(({ label, value, tip }, i) => {
    const tooltip = svg("title", {}, tip ?? `${label}: ${value}`);
    const [top, height] = [Math.min(y(0), y(value)), Math.abs(y(0) - y(value))];
    image.append(
      kind === "Line"
        ? svg("circle", { cx: x(i), cy: y(value), r: band > 8 ? 3.5 : 1.5 }, tooltip)
        : svg("rect", { x: x(i) - barWidth / 2, y: top, width: barWidth, height, rx: 2 }, tooltip),
    );
    const shown = label.length > longestLabel ? `${label.slice(0, longestLabel - 1)}…` : label;
    if (i % labelEvery === 0) image.append(svg("text", { x: x(i), y: HEIGHT - 8, "text-anchor": "middle" }, shown));
  });
  return image;
}

/**
 * A chart of one numeric column by another, with the controls to choose them.
 * @param {import("./api.js").Result} result
 */
export function resultChart({ columns, rows }) {
  const numeric = columns.map((_, i) => i).filter((i) => rows.some((row) => row[i] instanceof Exact));
  if (numeric.length === 0) return box("muted empty", "A chart needs a column of numbers.");
  const kind = choice("Kind of chart", ["Bars", "Line"]);
  const across = choice("Across", columns);
  const up = choice(
    "Up",
    numeric.map((i) => columns[i]),
  );
  up.selectedIndex = numeric.length - 1;
  const place = box("plot");
  function draw() {
    const column = numeric[up.selectedIndex];
    const points = rows
      .slice(0, MOST_POINTS)
      .filter((row) => row[column] instanceof Exact)
      .map((row) => ({ label: asText(row[across.selectedIndex]), value: Number(row[column]) }));
    place.replaceChildren(chart(points, kind.value, `${up.value} by ${across.value}`, 1000));
  }
  for (const control of [kind, across, up]) control.onchange = draw;
  draw();
  const note = rows.length > MOST_POINTS && el("span", { className: "muted" }, `The first ${MOST_POINTS} rows`);
  return box("", box("toolbar", kind, "of", up, "by", across, note), place);
}
