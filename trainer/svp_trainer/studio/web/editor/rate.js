import { ask } from "/shared/dialog.js";
import { field, h } from "/shared/dom.js";
import { button, empty } from "/shared/feedback.js";
import { call } from "../api.js";
import { forgetEdits } from "./history.js";

/** @param {() => unknown} then @param {import("./session.js").Session} [session] If it has a rate. */
export async function askRate(then, session) {
  await session?.saveWatched();
  const present = (await session?.whenSettled())?.rate;
  const value = `${present ?? ""}`;
  const rate = h("input", { type: "number", step: "any", min: "0", required: true, value });
  const hint = "It holds for every such file in this folder. Labels depend on it, so be exact.";
  const moves = h("input", { type: "checkbox" });
  const body = [
    field("Frames a second", rate, hint),
    !!present && [
      h("label.check", moves, "Move the labels with their frames"),
      h("small", "Choose this if you made them here. Otherwise they keep their times in seconds."),
    ],
  ];
  const save = () => call("rate", { rate: rate.valueAsNumber, moves_labels: moves.checked });
  if (!(await ask("Frame rate", body, "Save", save))) return;
  if (session && rate.valueAsNumber !== present) {
    session.played = [];
    forgetEdits();
  }
  then();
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
