// Where two models differ. Each answer is a label, so it also decides between them.

import { baseName, h } from "/shared/dom.js";
import { empty } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { call } from "../api.js";
import { colourer } from "../editor/lanes.js";
import { queueScreen } from "../editor/queue.js";
import { link } from "../routing.js";

const SIDES = { running: "running", candidate: "new" };

/** @type {ScreenBuilder} */
export async function disagreementsScreen(_, signal) {
  const [comparison, names] = await Promise.all([call("live/comparison"), call("names")]);
  const colourOf = colourer(names);

  /** @param {Moment} moment @returns {Lane[]} */
  function lanes({ clip, region }) {
    // A daemon's clip moves with its first answer, so its folder may have changed.
    const alike = (comparison?.detections ?? []).filter(
      (found) => baseName(found.clip) === baseName(clip) && found.region === region,
    );
    const view = alike.find((found) => found.clip === clip) ?? alike.at(0);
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
      items: async () => (await call("live/comparison"))?.disagreements ?? [],
      wording: ({ label, detail }) => ({
        title: label,
        detail,
        question: `Does “${label}” happen here?`,
        yes: "Yes",
        no: "No",
      }),
      lanes,
      finished: () =>
        comparison?.shared.length
          ? empty(
              "tick",
              "They agree",
              "They report the same actions, among the labels that both know.",
            )
          : empty(
              "live",
              "Nothing to settle",
              "No two models that share a label have been compared.",
            ),
    },
    names,
    signal,
  );
  return queue.element;
}
