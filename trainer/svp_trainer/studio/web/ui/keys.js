// Keys for a whole screen. They give way to dialogs, and to whatever control has the focus.
import { attempt } from "/shared/feedback.js";

/** Such as "Mod+Shift+z", "Shift+ArrowLeft" or "?". Digits go by place, to suit any layout.
 * @param {KeyboardEvent} event */
function nameOf(event) {
  const digit = event.code.match(/^Digit(\d)$/)?.[1];
  const isSign = !digit && event.key.length === 1 && !/[a-z ]/i.test(event.key);
  const key = digit ?? (event.key.length === 1 ? event.key.toLowerCase() : event.key);
  const mod = (event.ctrlKey && !event.altKey) || event.metaKey; // AltGr is Ctrl and Alt
  return `${mod ? "Mod+" : ""}${event.shiftKey && !isSign ? "Shift+" : ""}${key}`;
}

/** @param {Record<string, () => unknown>} actions @param {AbortSignal} signal */
export function bindKeys(actions, signal) {
  /** @param {KeyboardEvent} event */
  const press = (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    const isTaken =
      event.defaultPrevented ||
      (event.altKey && !event.ctrlKey) ||
      document.querySelector("dialog") ||
      target.matches("input:not([type=checkbox])") ||
      (target.matches("select") && /^( |Enter|Arrow.*|Page.*|Home|End)$/.test(event.key)) ||
      (target.matches("button, a, input, summary") && [" ", "Enter"].includes(event.key));
    const action = actions[nameOf(event)];
    if (isTaken || !action) return;
    event.preventDefault();
    if (!event.repeat || /Arrow|^[-+=,.]$/.test(event.key)) attempt(action);
  };
  document.addEventListener("keydown", press, { signal });
}
