import { ask } from "/shared/dialog.js";
import { field, h } from "/shared/dom.js";
import { button, empty } from "/shared/feedback.js";
import { call } from "../api.js";

/** @param {() => unknown} then @param {number | null} [present] */
export async function askRate(then, present) {
  const value = `${present ?? ""}`;
  const rate = h("input", { type: "number", step: "any", min: "0", required: true, value });
  const hint = present
    ? "It holds for every such file in this folder. Labels are kept in seconds, so check any that you made at the old rate."
    : "It holds for every such file in this folder. Labels depend on it, so be exact.";
  const save = () => call("rate", { rate: rate.valueAsNumber });
  if (await ask("Frame rate", field("Frames a second", rate, hint), "Save", save)) then();
}

/** For a recording that has no timestamps. @param {() => unknown} then */
export function rateQuestion(then) {
  const text = "Pose files, arrays and raw streams do not say how fast they were recorded.";
  return empty(
    "play",
    "What is its frame rate?",
    text,
    button("Give the rate", () => askRate(then), "primary"),
  );
}
