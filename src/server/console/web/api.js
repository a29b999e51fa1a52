const TOKEN_KEY = "lakelet.token";

/** A number as the server wrote it, since a double would round an id or a decimal. */
export class Exact {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }

  toString() {
    return this.text;
  }
}

/**
 * @typedef {{action: string, table: string, version: Exact | null, rows_inserted: Exact, rows_updated: Exact,
 *   rows_deleted: Exact, detail: string, warnings: string[]}} Effect
 * @typedef {{columns: string[], types: string[], rows: unknown[][], effect?: Effect, truncated?: boolean}} Result
 * @typedef {Record<string, unknown>} Row
 * @typedef {{space: string, name: string}} TableName
 */

/** The user lacks a privilege, or sees only part of a table. */
export class Refusal extends Error {}

export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY),
  /** @param {string} value */
  set: (value) => sessionStorage.setItem(TOKEN_KEY, value),
  clear: () => sessionStorage.removeItem(TOKEN_KEY),
};

/**
 * @param {string} _key
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function keepDigits(_key, value, context) {
  return typeof value === "number" ? new Exact(context?.source ?? String(value)) : value;
}

/**
 * @param {string} sql
 * @param {unknown[]} [params]
 * @param {{maxRows?: number, signal?: AbortSignal}} [options]
 * @returns {Promise<Result>}
 */
export async function run(sql, params = [], { maxRows, signal } = {}) {
  const response = await fetch("api/sql", {
    method: "POST",
    headers: { Authorization: `Bearer ${token.get()}`, "Content-Type": "application/json" },
    body: JSON.stringify({ sql, params, max_rows: maxRows }),
    signal,
  });
  // The server cuts a long answer short if its query fails, and a proxy's error is no JSON.
  const body = await response
    .text()
    .then((text) => JSON.parse(text, keepDigits))
    .catch(() => {
      throw new Error(`The answer (status ${response.status}) broke off. The query may have failed in a later row.`);
    });
  if (response.status === 401) window.dispatchEvent(new CustomEvent("signed-out", { detail: body.error.message }));
  if (!response.ok) throw new (response.status === 403 ? Refusal : Error)(body.error.message);
  return body;
}

/**
 * @param {string} sql
 * @param {unknown[]} [params]
 * @returns {Promise<Row[]>}
 */
export async function records(sql, params) {
  const { columns, rows } = await run(sql, params);
  return rows.map((row) => Object.fromEntries(columns.map((column, i) => [column, row[i]])));
}

/**
 * Both of the server's dialects take backticks.
 * @param {unknown} name
 */
export function quoted(name) {
  return `\`${String(name).replaceAll("`", "``")}\``;
}

/** @param {TableName} table */
export function qualified({ space, name }) {
  return [space, name].map(quoted).join(".");
}
