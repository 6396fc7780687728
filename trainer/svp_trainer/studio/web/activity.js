// What the studio's server is busy with, and what the daemon does. Both go on whichever screen is open.
import { call } from "./api.js";

/**
 * The latest answer to one question, for all who listen.
 * @template Answer
 * @param {() => Promise<Answer>} ask @param {Answer} latest
 */
function feed(ask, latest) {
  /** @type {Set<(answer: Answer) => void>} */
  const listeners = new Set();
  let [asked, answered] = [0, 0];
  return {
    latest: () => latest,
    async refresh() {
      const request = ++asked;
      const answer = await ask();
      if (request < answered) return; // a later answer has overtaken it
      const isNews = JSON.stringify(answer) !== JSON.stringify(latest);
      [latest, answered] = [answer, request];
      if (isNews) for (const listener of [...listeners]) listener(latest);
    },
    /** It is called at once too. @param {(answer: Answer) => void} listener @param {AbortSignal} [signal] */
    listen(listener, signal) {
      if (signal?.aborted) return;
      listeners.add(listener);
      signal?.addEventListener("abort", () => listeners.delete(listener));
      listener(latest);
    },
  };
}

const activity = feed(() => call("activity"), { folder: "", task: null, recordings: {} });
export const { refresh: refreshActivity, listen: onActivity } = activity;

// It is asked apart, so that a daemon which hangs holds up no screen.
export const { refresh: refreshDaemon, listen: onDaemon } = feed(() => call("daemon"), {
  state: "asking",
  isOurs: false,
  command: "",
});

/** @param {(task: Task) => void} listener @param {AbortSignal} [signal] */
export function onTaskEnd(listener, signal) {
  const { task: last } = activity.latest();
  let ended = last?.state === "running" ? undefined : last?.began;
  onActivity(({ task }) => {
    if (!task || task.state === "running" || task.began === ended) return;
    ended = task.began;
    listener(task);
  }, signal);
}
