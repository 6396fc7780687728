// Ask the daemon for its state every second, and know when the last answer is too old to trust.
import { Failure } from "../shared/feedback.js";
import { request } from "./api.js";

/** @import { State } from "./types.js" */

const STALE_AFTER = 6; // seconds

export const contact = {
  /** @type {State | null} The last that came. */
  state: null,
  /** @type {Failure | null} Why the last request failed. */
  failure: null,
};
let onChange = () => {};
let waiting = 0;
let asked = 0;
let answered = 0;
/** When the last answer was asked for: one that arrives after a sleep is as old as the sleep. */
let heard = clocks();

/** Both, since the first can be set back, and the second stops while the computer sleeps. */
function clocks() {
  return [Date.now(), performance.now()];
}

export function isLost() {
  const age = Math.max(...clocks().map((now, index) => now - heard[index])) / 1000;
  const isRefused = [401, 403].includes(contact.failure?.status ?? 0);
  return age > STALE_AFTER || isRefused || (!contact.state && contact.failure !== null);
}

export async function refresh() {
  const [number, when] = [++asked, clocks()];
  waiting += 1;
  /** @type {State | Failure} */
  const outcome = await request("state", undefined, STALE_AFTER)
    .then((response) => response.json())
    .catch((error) => (error instanceof Failure ? error : new Failure("its answer broke off", 0)));
  waiting -= 1;
  if (number < answered) return; // it was overtaken
  answered = number;
  contact.failure = outcome instanceof Failure ? outcome : null;
  if (!(outcome instanceof Failure)) [contact.state, heard] = [outcome, when];
  onChange();
}

/** @param {() => void} show It is called at least once a second. */
export function keepInContact(show) {
  onChange = show;
  function tick() {
    if (!waiting) refresh();
    show();
  }
  new Worker(new URL("ticker.js", import.meta.url)).onmessage = tick;
  document.addEventListener("visibilitychange", tick);
  tick();
}
