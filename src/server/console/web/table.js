import { qualified, records, run } from "./api.js";
import { chart } from "./charts.js";
import { address, badge, box, button, card, el, later } from "./dom.js";
import { openInEditor } from "./editor.js";
import { asBytes, asCount, asText, asTime, counted } from "./format.js";
import { grid } from "./grid.js";

const PREVIEW_ROWS = 100;
const RECENT_COMMITS = 6;
const MOST_COMMITS = 500;

/**
 * @typedef {import("./api.js").TableName} TableName
 * @typedef {import("./api.js").Row} Row
 */

/** @param {TableName} table */
async function schema(table) {
  const rows = (await records(`DESCRIBE ${qualified(table)}`)).map((column) => [
    column.column_name,
    el("code", {}, String(column.column_type)),
    box("badges", column.key === "PRI" && badge("key", "accent"), column.null === "NO" && badge("not null")),
    column.default ?? "",
  ]);
  return grid({ columns: ["Column", "Type", "Rules", "Default"], rows });
}

/** @param {TableName} table */
async function preview(table) {
  return grid(await run(`SELECT * FROM ${qualified(table)} LIMIT ${PREVIEW_ROWS}`));
}

/** @param {Row} commit */
function commitEntry(commit) {
  const changes = [
    ["rows_inserted", "inserted", "good"],
    ["rows_updated", "updated", "warn"],
    ["rows_deleted", "deleted", "bad"],
    ["files_added", "added", ""],
    ["files_removed", "removed", ""],
  ]
    .filter(([column]) => Number(commit[column]) > 0)
    .map(([column, verb, tone]) =>
      badge(`${tone ? asCount(commit[column]) : counted(commit[column], "file")} ${verb}`, tone),
    );
  const about = [asTime(commit.timestamp), `version ${commit.version}`, commit.user_name, commit.engine];
  const parameters = Object.entries(commit.parameters ?? {})
    .filter(([, value]) => value && value !== "[]")
    .map(([name, value]) => `${name}: ${value}`);
  return el(
    "li",
    {},
    box("line", el("strong", {}, String(commit.operation)), ...changes),
    box("muted clipped", [...about, ...parameters].filter(Boolean).join(" · ")),
  );
}

/**
 * @param {TableName} table
 * @param {number} count
 */
async function timeline(table, count) {
  const commits = await records(`DESCRIBE HISTORY ${qualified(table)} LIMIT ${count}`);
  if (commits.length === 0) return box("muted empty", "No commits yet.");
  return el("ol", { className: "timeline" }, ...commits.map(commitEntry));
}

/** @param {TableName} table */
async function fileSizes(table) {
  const buckets = await records(
    `SELECT CAST(floor(log2(greatest(size_bytes, 1))) AS INT) AS power, count(*) AS files
      FROM lake_files(?) WHERE path <> '' GROUP BY 1 ORDER BY 1`,
    [qualified(table)],
  );
  if (buckets.length === 0) return box("muted empty", "No data files yet.");
  const files = new Map(buckets.map((bucket) => [Number(bucket.power), Number(bucket.files)]));
  const [first, last] = [Math.max(Math.min(...files.keys()) - 1, 0), Math.max(...files.keys()) + 1];
  const points = Array.from({ length: last - first + 1 }, (_, i) => {
    const [least, value] = [2 ** (first + i), files.get(first + i) ?? 0];
    return {
      label: asBytes(least),
      value,
      tip: `${counted(value, "file")} of ${asBytes(least)} to ${asBytes(2 * least)}`,
    };
  });
  return box("plot", chart(points, "Bars", "Data files by size", 560));
}

/** @param {Row} figure */
function figureValue({ metric, value }) {
  if (value === null) return "unknown";
  if (String(metric).endsWith("_share")) return `${asCount(100 * Number(value))}%`;
  return String(metric).endsWith("_bytes") ? asBytes(value) : asCount(value);
}

/** @param {Row} figure */
function figureName({ metric }) {
  const words = String(metric).replaceAll("_", " ");
  return words[0].toUpperCase() + words.slice(1);
}

/** @param {TableName} table */
function health(table) {
  return records("SELECT * FROM lake_health(?)", [qualified(table)]);
}

/** @param {Row[]} figures */
function advice(figures) {
  const actions = [...new Set(figures.map((figure) => figure.action).filter(Boolean))].map(String);
  if (actions.length === 0) return box("advice", badge("Healthy", "good"), "No maintenance is due.");
  const entries = actions.map((action) => {
    const reasons = figures.filter((f) => f.action === action).map((f) => `${figureName(f)}: ${figureValue(f)}`);
    const open = button("Open in editor", () => openInEditor(action));
    return box("advice", badge("Due", "warn"), reasons.join(", "), el("code", {}, action), open);
  });
  return box("", ...entries);
}

/** @param {TableName} table */
async function summary(table) {
  const [[detail], [live]] = await Promise.all([
    records(`DESCRIBE DETAIL ${qualified(table)}`),
    records(
      `SELECT sum(live) AS n, count(*) - count(live) AS unknown
        FROM (SELECT row_count - deleted_rows AS live FROM lake_files(?))`,
      [qualified(table)],
    ),
  ]);
  const partitions = Array.isArray(detail.partitionColumns) ? detail.partitionColumns.map(asText) : [];
  const figures = [
    ["Format", String(detail.format)],
    ["Rows", Number(live.unknown) > 0 ? "not counted" : asCount(live.n)],
    ["Size", asBytes(detail.sizeInBytes)],
    ["Data files", asCount(detail.numFiles)],
    ["Partitioned by", partitions.join(", ") || "nothing"],
  ];
  return el(
    "dl",
    { className: "figures" },
    ...figures.map(([name, value]) => box("", el("dt", {}, name), el("dd", {}, value))),
  );
}

/** @type {Record<string, (table: TableName) => HTMLElement[]>} */
const TABS = {
  Overview: (table) => [
    later(() => summary(table)),
    card(
      "Health",
      later(async () => advice(await health(table))),
    ),
    box(
      "columns",
      card(
        "Recent commits",
        later(() => timeline(table, RECENT_COMMITS)),
      ),
      card(
        "Data files by size",
        later(() => fileSizes(table)),
      ),
    ),
  ],
  Schema: (table) => [
    card(
      "Schema",
      later(() => schema(table)),
    ),
  ],
  Preview: (table) => [
    card(
      `The first ${PREVIEW_ROWS} rows`,
      later(() => preview(table)),
    ),
  ],
  History: (table) => [
    card(
      `Commits, up to the last ${MOST_COMMITS}`,
      later(() => timeline(table, MOST_COMMITS)),
    ),
  ],
  Health: (table) => [
    card(
      "Health",
      later(async () => {
        const figures = await health(table);
        const rows = figures.map((f) => [
          figureName(f),
          figureValue(f),
          f.detail ?? "",
          f.action ? badge("Due", "warn") : "",
        ]);
        return box("", advice(figures), grid({ columns: ["Figure", "Value", "Meaning", ""], rows }));
      }),
    ),
  ],
};

/**
 * @param {string} kind "table" or "view"
 * @param {TableName} table
 * @param {string} [wanted] a tab
 */
export function tablePage(kind, table, wanted) {
  const names = kind === "view" ? ["Schema", "Preview"] : Object.keys(TABS);
  const current = names.find((name) => name.toLowerCase() === wanted) ?? names[0];
  const tabs = names.map((name) => {
    const href = address(kind, table.space, table.name, name.toLowerCase());
    return el("a", { href, ariaCurrent: name === current ? "page" : null }, name);
  });
  const title = el("h1", {}, el("span", { className: "muted" }, `${table.space} / `), table.name);
  const query = button(
    "Query",
    () => openInEditor(`SELECT * FROM ${qualified(table)} LIMIT ${PREVIEW_ROWS}`),
    "primary",
  );
  return box(
    "page",
    el("header", {}, title, query),
    el("nav", { className: "tabs" }, ...tabs),
    ...TABS[current](table),
  );
}
