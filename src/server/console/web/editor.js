import { run } from "./api.js";
import { resultChart } from "./charts.js";
import { address, box, button, choice, el, problem } from "./dom.js";
import { asCount, asCsv, counted } from "./format.js";
import { grid } from "./grid.js";

const DRAFT_KEY = "lakelet.draft";
const ROW_LIMITS = [1000, 10000, 100000];

/** @param {string} sql */
export function openInEditor(sql) {
  sessionStorage.setItem(DRAFT_KEY, sql);
  location.hash = address("sql");
}

/** @param {import("./api.js").Result} result */
function download(result) {
  // Without the byte order mark, spreadsheets take UTF-8 for their own encoding.
  const href = URL.createObjectURL(new Blob(["\uFEFF", asCsv(result)], { type: "text/csv" }));
  el("a", { href, download: "result.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** @param {import("./api.js").Effect} effect */
function describe(effect) {
  const counts = { inserted: effect.rows_inserted, updated: effect.rows_updated, deleted: effect.rows_deleted };
  const changes = Object.entries(counts)
    .filter(([, count]) => Number(count) > 0)
    .map(([verb, count]) => `${counted(count, "row")} ${verb}`);
  const version = effect.version && `version ${effect.version}`;
  return [`${effect.action} ${effect.table}`, ...changes, effect.detail, version, ...effect.warnings]
    .filter(Boolean)
    .join(" · ");
}

/**
 * @param {import("./api.js").Result} result
 * @param {number} milliseconds
 */
function outcome(result, milliseconds) {
  const time = `${asCount(Math.round(milliseconds))} ms`;
  if (result.columns.length === 0) {
    return el(
      "p",
      { className: "done", role: "status" },
      `${result.effect ? describe(result.effect) : "Done"} · ${time}`,
    );
  }
  if (result.columns.join() === "explain_key,explain_value" && result.rows.length === 1) {
    return el("pre", { className: "plan" }, String(result.rows[0][1]));
  }
  const place = box("");
  const views = Object.entries({ Table: grid, Chart: resultChart }).map(([name, view]) => {
    const tab = button(name, () => {
      place.replaceChildren(view(result));
      for (const other of views) other.ariaPressed = String(other === tab);
    });
    return tab;
  });
  views[0].click();
  const rows = `${result.truncated ? "The first " : ""}${counted(result.rows.length, "row")}`;
  const status = el("span", { className: "muted grow", role: "status" }, `${rows} · ${time}`);
  return box(
    "",
    box(
      "toolbar",
      box("switch", ...views),
      status,
      button("Download CSV", () => download(result)),
    ),
    place,
  );
}

export function editorPage() {
  const text = el("textarea", {
    ariaLabel: "SQL",
    spellcheck: false,
    placeholder: "SELECT * FROM …",
    value: sessionStorage.getItem(DRAFT_KEY) ?? "",
    oninput: () => sessionStorage.setItem(DRAFT_KEY, text.value),
  });
  const limit = choice(
    "Most rows",
    ROW_LIMITS.map((rows) => `Up to ${counted(rows, "row")}`),
  );
  const output = el("section", { className: "card", ariaLabel: "Result" }, box("muted empty", "Results appear here."));
  let running = new AbortController();
  const start = button("Run", execute, "primary");
  const cancel = button("Cancel", () => running.abort());
  cancel.hidden = true;

  async function execute() {
    if (start.disabled) return;
    running = new AbortController();
    [start.disabled, cancel.hidden] = [true, false];
    output.replaceChildren(box("muted waiting", "Running…"));
    const began = performance.now();
    const sql = text.value.slice(text.selectionStart, text.selectionEnd).trim() || text.value;
    try {
      const result = await run(sql, [], { maxRows: ROW_LIMITS[limit.selectedIndex], signal: running.signal });
      output.replaceChildren(outcome(result, performance.now() - began));
    } catch (error) {
      const cancelled = "Cancelled. If it was a write, the table's history shows whether it had committed.";
      output.replaceChildren(problem(running.signal.aborted ? cancelled : error));
    }
    // An answer tells only of a script's last statement, and an error of none.
    if (/\b(create|drop|undrop|alter|replace|call)\b/i.test(sql)) window.dispatchEvent(new Event("lake-changed"));
    [start.disabled, cancel.hidden] = [false, true];
  }

  text.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) execute();
  };
  const hint = el("span", { className: "muted grow" }, "Ctrl+Enter runs the selection, or else everything");
  const editor = box("card editor", text, box("toolbar", start, cancel, hint, limit));
  return box("page", el("header", {}, el("h1", {}, "SQL editor")), editor, output);
}
