import { Refusal } from "./api.js";

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * The one way in which anything gets into the page. A string becomes a text node, and never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {NoInfer<Partial<HTMLElementTagNameMap[Tag]>>} [properties]
 * @param {Child[]} children
 * @returns {NoInfer<HTMLElementTagNameMap[Tag]>}
 */
export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * @param {string} className
 * @param {Child[]} children
 */
export function box(className, ...children) {
  return el("div", { className }, ...children);
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export function card(title, ...children) {
  return el("section", { className: "card", ariaLabel: title }, el("h2", {}, title), ...children);
}

/**
 * @param {string} text
 * @param {string} [tone]
 */
export function badge(text, tone = "") {
  return el("span", { className: `badge ${tone}` }, text);
}

/**
 * @param {string} text
 * @param {() => void} onclick
 * @param {string} [className]
 */
export function button(text, onclick, className = "") {
  return el("button", { type: "button", className, onclick }, text);
}

/**
 * @param {string} label
 * @param {string[]} options
 */
export function choice(label, options) {
  return el("select", { ariaLabel: label }, ...options.map((option) => el("option", {}, option)));
}

/** @param {unknown} error */
export function problem(error) {
  return el("pre", { className: "problem", role: "alert" }, error instanceof Error ? error.message : String(error));
}

/**
 * A place for what `load` gives, or for its error.
 * @param {() => Promise<Node>} load
 */
export function later(load) {
  const place = box("later", box("muted waiting", "Loading…"));
  load().then(
    (content) => place.replaceChildren(content),
    (error) => place.replaceChildren(error instanceof Refusal ? box("muted empty", error.message) : problem(error)),
  );
  return place;
}

/** @param {string[]} parts */
export function address(...parts) {
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}
