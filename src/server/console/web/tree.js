import { records } from "./api.js";
import { address, badge, box, card, el, later } from "./dom.js";
import { counted } from "./format.js";
import { grid } from "./grid.js";

/** @typedef {{name: string, isView: boolean}} Relation */

/** @returns {Promise<Map<string, Relation[]>>} by namespace */
async function listLake() {
  const [spaces, tables] = await Promise.all([
    records("SHOW NAMESPACES"),
    records(`SELECT table_schema, table_name, table_type FROM information_schema.tables
      WHERE table_catalog = current_catalog() ORDER BY table_name`),
  ]);
  /** @type {Map<string, Relation[]>} */
  const lake = new Map(spaces.map((row) => [String(Object.values(row)[0]), []]));
  for (const row of tables) {
    lake.get(String(row.table_schema))?.push({ name: String(row.table_name), isView: row.table_type === "VIEW" });
  }
  return lake;
}

/**
 * @param {string} space
 * @param {Relation} relation
 */
function link(space, { name, isView }) {
  return el("a", { href: address(isView ? "view" : "table", space, name), title: name }, name);
}

/** @param {HTMLElement} within */
export function markCurrent(within) {
  for (const anchor of within.querySelectorAll("a")) {
    const isCurrent = `${location.hash}/`.startsWith(`${anchor.hash}/`) && anchor.hash !== "#/";
    anchor.ariaCurrent = isCurrent || anchor.hash === (location.hash || "#/") ? "page" : null;
  }
}

/** The namespaces and their tables, for the side bar. */
export function tree() {
  const filter = el("input", { type: "search", placeholder: "Find a table", ariaLabel: "Find a table" });
  const list = later(async () => {
    const lake = await listLake();
    const branches = box("branches");
    function show() {
      const wanted = filter.value.toLowerCase();
      branches.replaceChildren();
      for (const [space, relations] of lake) {
        const shown = relations.filter(({ name }) => `${space}.${name}`.toLowerCase().includes(wanted));
        if (wanted && shown.length === 0) continue;
        const summary = el("summary", {}, space, el("small", {}, String(shown.length)));
        branches.append(el("details", { open: true }, summary, ...shown.map((relation) => link(space, relation))));
      }
      markCurrent(branches);
    }
    filter.oninput = show;
    show();
    return branches;
  });
  return el("nav", { className: "tree", ariaLabel: "Tables" }, filter, list);
}

export function lakePage() {
  const content = later(async () => {
    const cards = [...(await listLake())].map(([space, relations]) => {
      const rows = relations.map((relation) => [link(space, relation), badge(relation.isView ? "view" : "table")]);
      const columns = [counted(relations.length, "object"), "Kind"];
      return card(space, grid({ columns, rows }, "Nothing here yet. Create a table in the SQL editor."));
    });
    return box("columns", ...cards);
  });
  return box("page", el("header", {}, el("h1", {}, "Lake")), content);
}
