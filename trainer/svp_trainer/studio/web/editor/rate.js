import { call } from "../api.js";
import { ask } from "../ui/dialog.js";
import { field, h } from "../ui/dom.js";
import { button, empty } from "../ui/feedback.js";

/** For a recording that has no timestamps. @param {() => unknown} then */
export function rateQuestion(then) {
  async function askRate() {
    const rate = h("input", { type: "number", step: "any", min: "0", required: true });
    const hint = "It holds for every such file in this folder. Labels depend on it, so be exact.";
    const save = () => call("rate", { rate: rate.valueAsNumber });
    if (await ask("Frame rate", field("Frames a second", rate, hint), "Save", save)) then();
  }
  const text = "Pose files, arrays and raw streams do not say how fast they were recorded.";
  return empty(
    "play",
    "What is its frame rate?",
    text,
    button("Give the rate", askRate, "primary"),
  );
}
