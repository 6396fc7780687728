// The progress of training, or of another long task.

import { fill, h } from "/shared/dom.js";
import { button, notice, sentence } from "/shared/feedback.js";
import { onActivity, refreshActivity } from "../activity.js";
import { call } from "../api.js";

export const TASKS = {
  train: {
    screen: "train",
    doing: "Training",
    done: "The new model is ready.",
    failed: "Training failed.",
  },
  propose: {
    screen: "proposals",
    doing: "Finding more",
    done: "The search for more examples has finished.",
    failed: "The search for more examples failed.",
  },
  compare: {
    screen: "live",
    doing: "Comparing",
    done: "The comparison is ready.",
    failed: "The comparison failed.",
  },
};

/** @type {Record<string, string>} */
const STAGES = {
  Starting: "Getting ready",
  "Measuring videos": "Looking through the clips",
  "Simulating people": "Making simulated people to learn from too",
  Training: "Learning",
  "Training folds": "Testing it on clips that it has not seen",
};

/** @param {Task["kind"]} kind @param {AbortSignal} signal */
export function taskPanel(kind, signal) {
  const [stage, elapsed, bar] = [h("b"), h("small"), h("progress", { ariaLabel: "Progress" })];
  const cancel = button("Cancel", () => call("cancel").then(refreshActivity));
  const card = h("section.card.stack", h("div.row", h("p.grow", stage, " ", elapsed), cancel), bar);
  const notes = h("div.stack");
  const panel = h(`div.stack.task.${kind}`, card, notes);
  let shown = "";
  onActivity(({ task: any }) => {
    const task = any?.kind === kind ? any : undefined;
    card.hidden = task?.state !== "running";
    panel.hidden = card.hidden && !(task?.problem || task?.warnings.length);
    if (!task) return;
    const minutes = Math.floor((Date.now() / 1000 - task.began) / 60);
    stage.textContent = `${STAGES[task.stage] ?? task.stage}…`;
    elapsed.textContent = `${minutes ? `${minutes} min so far. ` : ""}You can go on working meanwhile.`;
    if (task.done) bar.value = task.done / task.total;
    else bar.removeAttribute("value");
    if (shown === JSON.stringify([task.problem, task.warnings])) return;
    shown = JSON.stringify([task.problem, task.warnings]);
    const warnings = task.warnings.map((text) => h("p", sentence(text)));
    fill(
      notes,
      task.problem && notice("bad", sentence(task.problem)),
      warnings.length > 0 && notice("warn", warnings),
    );
  }, signal);
  return panel;
}

/** It is off while any task runs.
 * @param {Child} content @param {() => Promise<unknown>} start @param {AbortSignal} signal */
export function taskButton(content, start, signal, style = "primary") {
  const element = button(content, () => start().then(refreshActivity), style);
  onActivity(({ task }) => {
    element.disabled = task?.state === "running";
  }, signal);
  return element;
}
