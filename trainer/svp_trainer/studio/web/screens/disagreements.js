// Where two models differ. Each answer is a label, so it also decides between them.

import { h } from "/shared/dom.js";
import { empty } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { call } from "../api.js";
import { colourer } from "../editor/lanes.js";
import { queueScreen } from "../editor/queue.js";
import { link } from "../routing.js";
import { confirming, denying } from "./mistakes.js";

const SIDES = { running: "running", candidate: "new" };

/** @type {ScreenBuilder} */
export async function disagreementsScreen(_, signal) {
  const [comparison, names] = await Promise.all([call("live/comparison"), call("names")]);
  const colourOf = colourer(names);

  /** @param {Moment} moment @returns {Lane[]} */
  function lanes({ clip, region }) {
    const view = comparison?.detections.find(
      (found) => found.clip === clip && found.region === region,
    );
    return /** @type {Side[]} */ (["running", "candidate"]).map((side) => ({
      name: `The ${SIDES[side]} model`,
      blocks: view?.[side].map(([start, end, label]) => {
        return { start, end, text: `${SIDES[side]}: ${label}`, colour: colourOf(label) };
      }),
    }));
  }

  const queue = await queueScreen(
    {
      header: h(
        "header.stack",
        h("a.back", { href: link("live") }, icon("previous"), "Go live"),
        h("div", h("h1", "Disagreements"), h("small", "Your answers decide the comparison.")),
      ),
      items: () => comparison?.disagreements ?? [],
      question: (moment) => ({
        title: moment.label,
        detail: `Only the ${SIDES[moment.side]} model saw it`,
        question: `Does “${moment.label}” happen here?`,
        yes: ["Yes", confirming(moment)],
        no: ["No", denying(moment)],
      }),
      lanes,
      finished: () => empty("tick", "They agree", "The two models report the same actions."),
    },
    names,
    signal,
  );
  return queue.element;
}
