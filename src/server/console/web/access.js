import { quoted, records, run } from "./api.js";
import { box, button, card, choice, el, later, problem } from "./dom.js";
import { asTime } from "./format.js";
import { grid } from "./grid.js";

const PRIVILEGES = ["SELECT", "INSERT", "UPDATE", "DELETE", "ALTER", "CREATE", "DROP", "ALL"];

/** @typedef {import("./api.js").Row} Row */

/**
 * What follows ON.
 * @param {string} kind
 * @param {string} name
 */
async function objectOf(kind, name) {
  if (kind === "lake") return "LAKE";
  if (kind === "location") return `LOCATION '${name.replaceAll("'", "''")}'`;
  if (kind === "namespace") return `NAMESPACE ${quoted(name)}`;
  // Both parts of a name may hold dots.
  const tables = await records(
    `SELECT table_schema AS space, table_name AS name FROM information_schema.tables
      WHERE table_catalog = current_catalog() AND lower(table_schema || '.' || table_name) = lower(?)`,
    [name],
  );
  if (tables.length > 1) throw new Error(`Several tables are called ${name}. Use the SQL editor, and quote the name.`);
  const parts = tables.length === 1 ? [tables[0].space, tables[0].name] : name.split(/\.(.*)/s, 2);
  return parts.map(quoted).join(".");
}

/** @param {Row} grant */
async function revocation({ privilege, column_name, kind, object, grantee }) {
  const column = column_name ? ` (${quoted(column_name)})` : "";
  return `REVOKE ${privilege}${column} ON ${await objectOf(String(kind), String(object))} FROM ${quoted(grantee)}`;
}

/** @param {string} label */
function field(label) {
  return el("input", { ariaLabel: label, placeholder: label, required: true });
}

/**
 * @param {string} sql
 * @param {string[]} columns
 * @param {(row: Row) => unknown[]} cells
 */
function listing(sql, columns, cells) {
  return later(async () =>
    grid({ columns, rows: (await records(sql)).map((row) => cells(row).map((cell) => cell ?? "")) }, "None."),
  );
}

/** @param {boolean} isAdmin */
export function accessPage(isAdmin) {
  const notice = box("");
  const content = box("stack");

  /** @param {string | Promise<string>} statement */
  async function change(statement) {
    try {
      const sql = await statement;
      const { columns, rows } = await run(sql);
      const token = rows[0]?.[columns.indexOf("token")];
      const message = token ? ["The token is shown only this once: ", el("code", {}, String(token))] : [sql];
      notice.replaceChildren(el("p", { className: "card done", role: "status" }, ...message));
      show();
    } catch (error) {
      notice.replaceChildren(problem(error));
    }
  }

  /**
   * @param {string} action
   * @param {() => string | Promise<string>} statement
   * @param {import("./dom.js").Child[]} controls
   */
  function form(action, statement, ...controls) {
    /** @param {Event} event */
    const onsubmit = (event) => {
      event.preventDefault();
      change(statement());
    };
    return isAdmin && el("form", { className: "toolbar", onsubmit }, ...controls, el("button", {}, action));
  }

  function grants() {
    const [privilege, kind] = [choice("Privilege", PRIVILEGES), choice("Kind", ["table", "namespace", "lake"])];
    const [object, grantee] = [field("Object"), field("User or role")];
    kind.onchange = () => {
      object.disabled = kind.value === "lake";
    };
    const statement = async () =>
      `GRANT ${privilege.value} ON ${await objectOf(kind.value, object.value)} TO ${quoted(grantee.value)}`;
    return card(
      "Grants",
      form("Grant", statement, privilege, "on", kind, object, "to", grantee),
      listing("SHOW GRANTS", ["Grantee", "Privilege", "Kind", "Object", "Column", ""], (grant) => [
        ...[grant.grantee, grant.privilege, grant.kind, grant.object, grant.column_name],
        isAdmin ? button("Revoke", () => change(revocation(grant)), "quiet") : "",
      ]),
    );
  }

  function show() {
    const [user, role, member, group] = ["New user", "New role", "Member", "Role"].map(field);
    content.replaceChildren(
      grants(),
      box(
        "columns",
        card(
          "Users",
          form("Create user", () => `CREATE USER ${quoted(user.value)}`, user),
          form("Add to role", () => `GRANT ${quoted(group.value)} TO ${quoted(member.value)}`, member, group),
          listing("SHOW USERS", ["Name", "Roles", "Created"], (row) => [
            row.name,
            row.roles,
            row.created_at && asTime(row.created_at),
          ]),
        ),
        card(
          "Roles",
          form("Create role", () => `CREATE ROLE ${quoted(role.value)}`, role),
          listing("SHOW ROLES", ["Name", "Members"], Object.values),
        ),
        card("Row policies", listing("SHOW POLICIES", ["Table", "Policy", "For", "Rows shown"], Object.values)),
        card("Masks", listing("SHOW MASKS", ["Table", "Column", "For", "Shown as"], Object.values)),
      ),
    );
  }

  show();
  return box("page", el("header", {}, el("h1", {}, "Access")), notice, content);
}
