import { Exact } from "./api.js";
import { box, button, el } from "./dom.js";
import { asCount, asText } from "./format.js";

const ROWS_AT_A_TIME = 200;
const LONGEST_CELL = 2000;

/** @param {unknown} value */
function cell(value) {
  if (value instanceof Node) return el("td", {}, value);
  if (value === null) return el("td", { className: "null" }, "NULL");
  const text = asText(value);
  const shown = text.length > LONGEST_CELL ? `${text.slice(0, LONGEST_CELL)}…` : text;
  return el("td", { className: value instanceof Exact ? "number" : "", title: shown.length > 40 ? shown : "" }, shown);
}

/**
 * A cell may also be an element.
 * @param {{columns: string[], types?: string[], rows: unknown[][]}} result
 * @param {string} [whenEmpty]
 */
export function grid({ columns, types = [], rows }, whenEmpty = "No rows.") {
  const heads = columns.map((name, i) =>
    el(
      "th",
      { scope: "col", className: rows.some((row) => row[i] instanceof Exact) ? "number" : "" },
      name,
      types[i] && el("small", {}, types[i].toLowerCase()),
    ),
  );
  const body = el("tbody");
  const more = button("", showMore, "more");
  function showMore() {
    const next = rows.slice(body.rows.length, body.rows.length + ROWS_AT_A_TIME);
    body.append(...next.map((row) => el("tr", {}, ...row.map(cell))));
    more.hidden = body.rows.length === rows.length;
    more.textContent = `Show more (${asCount(rows.length - body.rows.length)} left)`;
  }
  showMore();
  const table = el("table", {}, el("thead", {}, el("tr", {}, ...heads)), body);
  return box("grid", table, more, rows.length === 0 && box("muted empty", whenEmpty));
}
