// How two models did on the same clips.

import { counted, h } from "/shared/dom.js";
import { link } from "../routing.js";

/** @param {Comparison} comparison */
export function comparisonCard({ clips, labelled, verdicts, disagreements }) {
  const labels = [
    ...new Set([...verdicts.running, ...verdicts.candidate].map(({ label }) => label)),
  ];
  /** @param {Verdict[]} side @param {string} label */
  const cell = (side, label) => {
    const verdict = side.find((found) => found.label === label);
    const noticed = verdict?.actions
      ? h("b", `Noticed ${verdict.noticed} of ${verdict.actions}`)
      : null;
    return h("td", noticed, h("small", counted(verdict?.false_alerts ?? 0, "false alert")));
  };
  const rows = labels.map((label) =>
    h("tr", h("th", label), cell(verdicts.running, label), cell(verdicts.candidate, label)),
  );
  const basis = labelled
    ? `The scores are from the watched parts of ${counted(labelled, "clip")}.`
    : `None is labelled yet, so there are no scores.${disagreements.length ? " Say who is right where they disagree." : ""}`;
  const watch = disagreements.length
    ? h(
        "a.button",
        { href: link("disagreements") },
        `Watch ${counted(disagreements.length, "disagreement")}`,
      )
    : h("span.badge.good", "They agree");
  return h(
    "section.card.stack",
    h(
      "div.row",
      h(
        "div.grow",
        h("h2", `On ${counted(clips, "clip")} that neither has seen`),
        h("small", basis),
      ),
      watch,
    ),
    rows.length > 0 &&
      h("table", h("tr", h("th", "Label"), h("th", "Running"), h("th", "New")), rows),
  );
}
