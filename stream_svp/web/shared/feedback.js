// Buttons, and what the user sees while something is empty, busy or failed.
import { h } from "./dom.js";
import { icon } from "./icons.js";

/** @typedef {import("./icons.js").IconName} IconName */

export const toasts = h("div.toasts", { role: "status" });

/** A request that failed. Its status is 0 if no answer came. */
export class Failure extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** The server's messages are clauses. @param {unknown} error */
export function sentence(error) {
  const text = error instanceof Error ? error.message : String(error);
  const start = /^[a-z]+[ ,]/.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
  return /[.?]$/.test(start) ? start : `${start}.`;
}

/** @param {string} text @param {"good" | "bad"} tone */
export function toast(text, tone = "good") {
  const note = h(`p.toast.${tone}`, icon(tone === "good" ? "tick" : "warning"), text);
  toasts.append(note);
  if (toasts.children.length > 3) toasts.children[0].remove();
  setTimeout(() => note.remove(), tone === "good" ? 4000 : 10000);
}

/** A failure is shown, and goes no further. @param {() => unknown} action */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    toast(sentence(error), "bad");
  }
}

/** @type {WeakSet<Element>} */
const repeaters = new WeakSet();

/** Let every click on a button count, as every key does. @param {HTMLButtonElement} element */
export function repeating(element) {
  repeaters.add(element);
  return element;
}

/**
 * It ignores clicks until its action has ended. It ignores the second click of a double click too,
 * which may have been aimed at a button that this one has just replaced.
 * @param {Child} content @param {() => unknown} action @param {string} [style] Classes, with dots.
 */
export function button(content, action, style = "plain") {
  const element = h(`button.${style}`, { type: "button" }, content);
  element.addEventListener("click", async (event) => {
    if (event.detail) element.blur(); // after a click, Space must play and not press it again
    if (repeaters.has(element)) return attempt(action);
    if (element.ariaBusy || event.detail > 1) return;
    element.ariaBusy = "true";
    await attempt(action);
    element.ariaBusy = null;
  });
  return element;
}

/** @param {IconName} name @param {string} title @param {() => unknown} action */
export const iconButton = (name, title, action) =>
  Object.assign(button(icon(name), action, "quiet.square"), { title, ariaLabel: title });

/** @param {string} text */
export const busy = (text) => h("div.state", { role: "status" }, h("i.spinner"), h("p", text));

/** @param {IconName} name @param {string} title @param {string} text @param {Child[]} actions */
export const empty = (name, title, text, ...actions) =>
  h("div.state", h("span.emblem", icon(name)), h("h2", title), h("p", text), h("div.row", actions));

/** @param {unknown} error @param {() => unknown} retry */
export function failed(error, retry, title = "That did not work") {
  const state = empty("warning", title, sentence(error), button("Try again", retry));
  state.classList.add("bad");
  state.role = "alert";
  return state;
}

/** @param {"bad" | "warn" | "info"} tone @param {Child[]} content */
export const notice = (tone, ...content) =>
  h(`div.notice.${tone}`, tone !== "info" && icon("warning"), h("div", content));
