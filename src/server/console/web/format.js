import { Exact } from "./api.js";

/**
 * @param {unknown} value
 * @returns {string}
 */
function asJson(value) {
  if (value instanceof Exact) return value.text;
  if (Array.isArray(value)) return `[${value.map(asJson).join(", ")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const members = Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}: ${asJson(member)}`);
  return `{${members.join(", ")}}`;
}

/** @param {unknown} value */
export function asText(value) {
  return typeof value === "string" ? value : asJson(value);
}

/** @param {unknown} count */
export function asCount(count) {
  return Number(count).toLocaleString("en", { maximumFractionDigits: 2 });
}

/**
 * @param {unknown} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${asCount(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;
}

/** @param {unknown} size */
export function asBytes(size) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(Number(size), 1)) / 10), units.length - 1);
  return `${(Number(size) / 1024 ** power).toLocaleString("en", { maximumFractionDigits: 1 })} ${units[power]}`;
}

/** @param {unknown} time */
export function asTime(time) {
  return String(time).replace(/(\.\d+)?\+00$/, " UTC");
}

/**
 * A spreadsheet would run text that starts like a formula, so that gets an apostrophe before it.
 * @param {unknown} value
 */
function asField(value) {
  if (value === null) return "";
  const text = asText(value);
  const safe = typeof value === "string" && /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/.test(text) ? `'${text}` : text;
  return typeof value === "string" || /[",]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** @param {import("./api.js").Result} result */
export function asCsv({ columns, rows }) {
  return [columns, ...rows].map((row) => `${row.map(asField).join(",")}\r\n`).join("");
}
