// Times and states, as the board and the studio say them.

/** @import { Sight } from "../board/types.js" */

/** @type {Record<Sight["state"], [text: string, import("./icons.js").IconName]>} */
export const STATES = {
  on_floor: ["On the floor", "lying"],
  lying: ["Lying down", "lying"],
  up: ["Up", "standing"],
  in_bed: ["In bed", "bed"],
  empty: ["Empty", "door"],
  busy: ["Busy", "live"],
  quiet: ["Quiet", "minus"],
  unknown: ["Looking", "cameras"],
  blind: ["Blind", "blind"],
  paused: ["Paused", "pause"],
};

/** @param {string} text A clause, or a name such as "no_movement". */
export const plain = (text) => text.charAt(0).toUpperCase() + text.slice(1).replaceAll("_", " ");

/** @param {Sight} sight */
export const stateText = ({ state, labels }) => plain(labels.join(", ")) || STATES[state][0];

/** @type {Record<string, string>} By the reason of a gap. */
const BLINDNESS = {
  no_frames: "No pictures come",
  overload: "Computer too busy",
  frozen: "Picture is frozen",
  moved: "Camera is moving",
  blank: "Dark, or covered",
  no_signal: "Input is stuck",
};

/** @param {string | null} reason */
export const blindness = (reason) => BLINDNESS[reason ?? ""] ?? "Not connected";

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.max(Math.floor(seconds), 0);
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(whole / unit));
  if (days) return `${days} d ${hours % 24} h`;
  if (hours) return `${hours} h ${minutes % 60} min`;
  return minutes ? `${minutes} min` : `${whole} s`;
}

/** @param {number} time */
export const clockTime = (time) =>
  new Date(1000 * time).toLocaleTimeString([], { timeStyle: "short" });

/** @param {number} time */
export const dateAndTime = (time) =>
  new Date(1000 * time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
