import { fill, h } from "./dom.js";
import { button, notice, sentence } from "./feedback.js";

/**
 * A form over the page. If `submit` fails, it stays open and says why.
 * @param {string} title @param {Child} body @param {string} verb @param {() => unknown} [submit]
 * @returns {Promise<boolean>} Whether it was submitted.
 */
export function ask(title, body, verb, submit) {
  const problem = h("div", { role: "alert" });
  const confirm = h("button.primary", verb);
  const dialog = h("dialog", { ariaLabel: title });
  const cancel = submit && button("Cancel", () => close());
  const form = h("form.stack", h("h2", title), body, problem, h("div.row.end", cancel, confirm));
  /** The close event comes a frame later, and the keys must work again at once.
   * @param {string} [result] */
  function close(result) {
    dialog.close(result);
    dialog.remove();
    // The button that opened it may have been replaced meanwhile.
    if (document.activeElement === document.body)
      document.querySelector("main")?.focus({ preventScroll: true });
  }
  dialog.append(form);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (confirm.ariaBusy) return;
    confirm.ariaBusy = "true";
    fill(problem);
    try {
      await submit?.();
      close("submitted");
    } catch (error) {
      fill(problem, notice("bad", sentence(error)));
    }
    confirm.ariaBusy = null;
  });
  document.body.append(dialog);
  dialog.showModal();
  dialog.scrollTop = 0;
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      close();
      resolve(dialog.returnValue === "submitted");
    });
  });
}
