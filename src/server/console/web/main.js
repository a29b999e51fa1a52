import { accessPage } from "./access.js";
import { records, token } from "./api.js";
import { auditPage } from "./audit.js";
import { address, box, button, el, problem } from "./dom.js";
import { editorPage } from "./editor.js";
import { tablePage } from "./table.js";
import { lakePage, markCurrent, tree } from "./tree.js";

/** @type {{page: () => void, tables: () => void} | undefined} */
let redraw;

function brand() {
  return box("brand", el("img", { src: "console/icon.svg", alt: "" }), "Lakelet");
}

function partsOfAddress() {
  try {
    return location.hash.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

/** @param {boolean} isAdmin */
function currentPage(isAdmin) {
  const [kind, space, name, tab] = partsOfAddress();
  if ((kind === "table" || kind === "view") && name) return tablePage(kind, { space, name }, tab);
  if (kind === "sql") return editorPage();
  if (kind === "access") return accessPage(isAdmin);
  return kind === "audit" ? auditPage() : lakePage();
}

/** @param {unknown} [error] */
function showSignIn(error) {
  redraw = undefined;
  const secret = el("input", { type: "password", id: "token", required: true, autocomplete: "current-password" });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    token.set(secret.value.trim());
    enter();
  };
  const form = el(
    "form",
    { className: "card sign-in", onsubmit },
    brand(),
    el("label", { htmlFor: "token" }, "Token"),
    secret,
    el("button", { className: "primary" }, "Sign in"),
    error
      ? problem(error)
      : el("p", { className: "muted" }, "The server printed the admin's token at its first start."),
  );
  document.body.replaceChildren(form);
  secret.focus();
}

/**
 * @param {string} user
 * @param {boolean} isAdmin
 */
function showConsole(user, isAdmin) {
  const pages = { Lake: "", "SQL editor": "sql", Access: "access", ...(isAdmin && { "Audit trail": "audit" }) };
  const links = Object.entries(pages).map(([name, path]) => el("a", { href: address(path) }, name));
  const tables = box("tables");
  const signOut = () => {
    sessionStorage.clear();
    showSignIn();
  };
  const account = box("account", el("span", { className: "grow clipped" }, user), button("Sign out", signOut, "quiet"));
  const side = el("aside", {}, brand(), el("nav", { ariaLabel: "Pages" }, ...links), tables, account);
  const main = el("main");
  document.body.replaceChildren(side, main);
  redraw = {
    page() {
      main.replaceChildren(currentPage(isAdmin));
      markCurrent(side);
    },
    tables: () => tables.replaceChildren(tree()),
  };
  redraw.tables();
  redraw.page();
}

async function enter() {
  try {
    const [me] = await records(
      "SELECT current_user AS name, count(*) > 0 AS is_admin FROM lake_roles() WHERE name = 'admin'",
    );
    showConsole(String(me.name), me.is_admin === true);
  } catch (error) {
    showSignIn(error);
  }
}

window.addEventListener("hashchange", () => redraw?.page());
window.addEventListener("lake-changed", () => redraw?.tables());
window.addEventListener("signed-out", (event) => {
  token.clear();
  showSignIn(/** @type {CustomEvent} */ (event).detail);
});
if (token.get()) enter();
else showSignIn();
