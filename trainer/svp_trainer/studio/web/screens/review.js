// What a model thinks happened, to call right or wrong: its proposals, and the cameras' reports.

import { baseName, h } from "/shared/dom.js";
import { attempt, empty } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { onActivity, onTaskEnd } from "../activity.js";
import { call } from "../api.js";
import { queueScreen } from "../editor/queue.js";
import { link } from "../routing.js";
import { taskButton, taskPanel } from "../ui/task.js";

const HINT = "Nothing counts until you answer. If it is another action, mark that and press N.";
const NOT_YET = [
  "Let the studio find more",
  "Label a few examples, and the studio will learn from them and look through the clips that you have not watched. It asks first about what it is least sure of.",
];
const ALL_ANSWERED = [
  "No proposal is waiting",
  "It finds nothing more in the time that you have not watched, but it may have missed some. Label or record more, and let it look again.",
];

/** @param {Question} question @returns {import("../editor/queue.js").Wording} */
function wording({ clip, label, region, confidence, detail, alarm }) {
  const sureness = confidence === null ? "" : `${Math.round(100 * confidence)}% sure · `;
  const common = { detail: detail || `${sureness}${baseName(clip)}`, yes: "Right", no: "Wrong" };
  if (alarm)
    return { ...common, title: `Alarm: ${alarm}`, question: `Was the alarm “${alarm}” right?` };
  if (label) {
    const title = region ? `${label} · ${region}` : label;
    return { ...common, title, question: `Is this “${label}”${region && ` in ${region}`}?` };
  }
  return {
    ...common,
    title: "No action",
    question: "Is it right that nothing else happens here?",
    insteadOfNo: "Mark what happens with its label's key. Then press Y.",
  };
}

/** @type {ScreenBuilder} */
export async function proposalsScreen(_, signal) {
  async function find() {
    const { kind, camera } = await call("train/choices");
    await call("train", { choices: { kind, camera, purpose: "propose" } });
  }
  let hasLooked = false;
  const start = taskButton("Find more examples", find, signal);
  const progress = taskPanel("propose", signal);
  const finished = () => {
    const [title, text] = hasLooked ? ALL_ANSWERED : NOT_YET;
    const back = h("a.button", { href: link("label") }, "Back to the clips");
    return h("div.stack.narrow", empty("train", title, text, start, back), progress);
  };
  const header = h(
    "header.stack",
    h("a.back", { href: link("label") }, icon("previous"), "Clips"),
    h("div", h("h1", "Proposals"), h("small", HINT)),
    taskButton("Learn and look again", find, signal, "plain"),
    taskPanel("propose", signal),
  );
  onActivity(({ task }) => {
    hasLooked ||= task?.state === "done" && task.kind !== "compare";
  }, signal);
  async function items() {
    const proposals = await call("proposals");
    hasLooked ||= proposals.length > 0;
    return proposals;
  }
  const queue = await queueScreen(
    { header, items, wording, finished },
    await call("names"),
    signal,
  );
  onTaskEnd(({ state }) => state === "done" && attempt(queue.refresh), signal);
  return queue.element;
}

/** @type {ScreenBuilder} */
export async function reviewScreen(_, signal) {
  const finished = () => {
    const text =
      "When a live camera reports an action, its clip waits here for you to call it right or wrong. Your answers go into the next training. The camera must save its clips in the studio's folder.";
    return empty(
      "review",
      "Nothing to review",
      text,
      h("a.button", { href: link("live") }, "Go live"),
    );
  };
  const header = h("header", h("h1", "Review"), h("small", HINT));
  const items = () => call("reported");
  const queue = await queueScreen(
    { header, items, wording, finished },
    await call("names"),
    signal,
  );
  const timer = setInterval(() => queue.refresh().catch(() => {}), 5000);
  signal.addEventListener("abort", () => clearInterval(timer));
  return queue.element;
}
