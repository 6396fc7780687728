// This tab's edits. The server knows how to undo each, so they outlive a screen, and a reload.
import { ask } from "/shared/dialog.js";
import { h } from "/shared/dom.js";
import { Failure, sentence } from "/shared/feedback.js";
import { call } from "../api.js";

const KEPT = 200;

/**
 * @typedef {object} Done
 * @property {string} edit The server's id for it.
 * @property {string} what Such as "the renaming of “fall”".
 * @property {string} [clip]
 * @property {Change} [change] The first, if it changed labels.
 * @property {string} [question] The id of the one that it answered.
 * @typedef {"undo" | "redo"} Direction
 */

/** A studio that has been started again remembers none. */
const place = () => `edits ${localStorage.getItem("token")}`;

/** @returns {Record<Direction, Done[]>} */
const read = () => JSON.parse(sessionStorage.getItem(place()) ?? '{"undo": [], "redo": []}');

/** @param {Record<Direction, Done[]>} edits */
const write = (edits) => sessionStorage.setItem(place(), JSON.stringify(edits));

/** @param {Done} done */
export const remember = (done) => write({ undo: [...read().undo, done].slice(-KEPT), redo: [] });

export const forgetEdits = () => write({ undo: [], redo: [] });

/** @param {Direction} direction */
export const canRetrace = (direction) => read()[direction].length > 0;

/** One that fails stays, to be tried again, unless the user passes over it.
 * @param {Direction} direction */
export async function retrace(direction) {
  const done = read()[direction].at(-1);
  if (!done) return;
  /** @param {boolean} isRetraced */
  const take = (isRetraced) => {
    const edits = read();
    edits[direction] = edits[direction].filter(({ edit }) => edit !== done.edit);
    if (isRetraced) edits[direction === "undo" ? "redo" : "undo"].push(done);
    write(edits);
  };
  try {
    await call("retrace", { edit: done.edit, undone: direction === "undo" });
  } catch (error) {
    if (!(error instanceof Failure && [400, 409].includes(error.status))) throw error;
    const advice = "Cancel to try it again later, or pass over it to reach the edits beyond.";
    const body = [h("p", sentence(error)), h("p.muted", advice)];
    await ask(`Cannot ${direction} ${done.what}`, body, "Pass over it", () => take(false));
    return;
  }
  take(true);
  return done;
}
