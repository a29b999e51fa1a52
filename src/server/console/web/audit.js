import { records } from "./api.js";
import { badge, box, choice, el, later } from "./dom.js";
import { asCount, asTime } from "./format.js";
import { grid } from "./grid.js";

const MOST_EVENTS = 1000;
/** @type {Record<string, string>} */
const TONES = { done: "good", failed: "warn", refused: "bad" };

/**
 * @param {string} user
 * @param {string} outcome
 * @param {string} words
 */
async function events(user, outcome, words) {
  const found = await records(
    `SELECT * FROM lake_audit() WHERE ? IN ('', user_name) AND ? IN ('any outcome', outcome)
      AND instr(lower(concat_ws(' ', action, object, statement, detail)), ?) > 0 LIMIT ${MOST_EVENTS}`,
    [user.toLowerCase(), outcome, words.toLowerCase()],
  );
  const rows = found.map((event) => [
    asTime(event.timestamp),
    event.user_name ?? "",
    badge(String(event.outcome), TONES[String(event.outcome)]),
    ...[event.action, event.statement, event.object, event.detail, event.client].map((text) => text ?? ""),
    `${asCount(Number(event.duration_micros) / 1000)} ms`,
  ]);
  const columns = ["Time", "User", "Outcome", "Action", "Statement", "Object", "Detail", "Client", "Took"];
  return grid({ columns, rows }, "No event matches.");
}

export function auditPage() {
  const user = el("input", { ariaLabel: "User", placeholder: "User" });
  const outcome = choice("Outcome", ["any outcome", ...Object.keys(TONES)]);
  const words = el("input", {
    ariaLabel: "Text",
    placeholder: "Text in the statement, object or detail",
    className: "grow",
  });
  const place = box("");
  /** @param {Event} [event] */
  function search(event) {
    event?.preventDefault();
    place.replaceChildren(later(() => events(user.value, outcome.value, words.value)));
  }
  search();
  const form = el("form", { className: "toolbar", onsubmit: search }, user, outcome, words, el("button", {}, "Search"));
  return box("page", el("header", {}, el("h1", {}, "Audit trail")), box("card", form, place));
}
