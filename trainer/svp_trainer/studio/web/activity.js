// What the server is busy with. It goes on whichever screen is open.
import { call } from "./api.js";

/** @type {Set<(activity: Activity) => void>} */
const listeners = new Set();
/** @type {Activity} */
let latest = { folder: "", task: null, recordings: {} };

let [asked, answered] = [0, 0];

export async function refreshActivity() {
  const request = ++asked;
  const activity = await call("activity");
  if (request < answered) return; // a later answer has overtaken it
  [latest, answered] = [activity, request];
  for (const listener of [...listeners]) listener(latest);
}

/** It is called at once too. @param {(activity: Activity) => void} listener @param {AbortSignal} [signal] */
export function onActivity(listener, signal) {
  if (signal?.aborted) return;
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
  listener(latest);
}

/** @param {(task: Task) => void} listener @param {AbortSignal} [signal] */
export function onTaskEnd(listener, signal) {
  let ended = latest.task?.state === "running" ? undefined : latest.task?.began;
  onActivity(({ task }) => {
    if (!task || task.state === "running" || task.began === ended) return;
    ended = task.began;
    listener(task);
  }, signal);
}
